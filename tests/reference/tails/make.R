# Writes tails.tsv.gz: R's upper tail probabilities, from nearly 1 down to 1e-300. Run it in this folder.
p <- c(0.999999, 0.99, 0.8, 0.5, 0.3, 0.1, 0.04, 0.01, 10^-c(3, 3.5, 4, 5, 7, 10, 15, 25, 40, 70, 120, 200, 300))
rows <- function(family, df1, df2, quantile, tail) {
  grid <- expand.grid(p = p, df1 = df1, df2 = df2)
  x <- signif(suppressWarnings(quantile(grid$p, grid$df1, grid$df2)), 6)
  keep <- is.finite(x) & x < 1e150
  data.frame(family, df1 = grid$df1, df2 = grid$df2, x, p = sprintf("%.14g", tail(x, grid$df1, grid$df2)))[keep, ]
}
df <- c(1, 2, 3.5, 8, 23, 30.53, 52, 188, 980, 10188)
table <- rbind(
  rows("normal", 0, 0, \(p, a, b) qnorm(p, lower.tail = FALSE), \(x, a, b) pnorm(x, lower.tail = FALSE)),
  rows("student", 1, df, \(p, a, b) qt(p / 2, b, lower.tail = FALSE), \(x, a, b) 2 * pt(-x, b)),
  rows("chi_squared", c(1, 2, 5, 6.5, 40, 500), 0,
       \(p, a, b) qchisq(p, a, lower.tail = FALSE), \(x, a, b) pchisq(x, a, lower.tail = FALSE)),
  rows("fisher", c(1, 2, 6, 24), df,
       \(p, a, b) qf(p, a, b, lower.tail = FALSE), \(x, a, b) pf(x, a, b, lower.tail = FALSE)))
write.table(table[as.numeric(table$p) > 1e-301, ], gzfile("tails.tsv.gz"), sep = "\t", quote = FALSE, row.names = FALSE)
