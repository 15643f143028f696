# Writes expected/designs.tsv.gz: lm's tests of the first genes under several designs. Run it in this folder.
y <- as.matrix(read.delim("bulk.tsv.gz", row.names = 1))[1:4, ]
P <- as.matrix(read.delim("proportions.tsv.gz", row.names = 1))
s <- read.delim("samples.tsv.gz")
case <- as.numeric(s$group == "case")
# The n-th control is paired with the n-th case, and pairs alternate between two sites.
pair <- ave(case, case, FUN = seq_along)
north <- pair %% 2
pair <- factor(pair)
b <- s$batch == "b"
c <- s$batch == "c"
by_type <- function(...) do.call(cbind, lapply(list(...), \(x) x * P))
pairs <- model.matrix(~pair)[, -1]
designs <- list(
  three_groups = list(list(c), by_type(b)),
  overall = list(list(b, c), s$age),
  within = list(list(case * north), by_type(1 - north, case * (1 - north))),
  paired = list(list(case), pairs),
  paired_within = list(list(case * north), cbind(by_type(1 - north, case * (1 - north)), pairs)),
  both_roles = list(list(case), cbind(by_type(s$age), b, c)))
rows <- NULL
for (design in names(designs)) for (gene in rownames(y)) for (k in seq_len(ncol(P))) {
  tested <- designs[[design]][[1]]
  own <- sapply(tested, \(x) x * P[, k])
  rest <- cbind(P, designs[[design]][[2]], do.call(cbind, lapply(tested, \(x) x * P[, -k])))
  full <- lm(y[gene, ] ~ 0 + rest + own)
  single <- if (ncol(own) == 1) c(coef(full)["own"], confint(full)["own", 1]) else c(NA, NA)
  rows <- rbind(rows, data.frame(design, gene, cell_type = colnames(P)[k], effect = single[1], lower = single[2],
                                 p_value = anova(lm(y[gene, ] ~ 0 + rest), full)[2, "Pr(>F)"]))
}
write.table(rows, gzfile("expected/designs.tsv.gz"), sep = "\t", quote = FALSE, row.names = FALSE)
