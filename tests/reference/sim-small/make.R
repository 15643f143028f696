# Small simulated studies that reach DESeq2's fallbacks, and DESeq2 1.38.3's results on them.
# Run in this folder: Rscript make.R
suppressMessages(library(DESeq2))
set.seed(1)
save <- function(table, name) {
  table[] <- lapply(table, function(column) if (is.double(column)) signif(column, 8) else column)
  write.table(table, gzfile(paste0(name, ".tsv.gz")), sep = "\t", quote = FALSE, row.names = FALSE)
}

genes <- sprintf("G%04d", 1:600)
samples <- sprintf("S%02d", 1:16)
case <- rep(0:1, 8)
shares <- matrix(rgamma(32, 2), 16, dimnames = list(samples, c("A", "B")))
shares <- round(shares / rowSums(shares), 4)
level <- exp(runif(600, 2, 8))
# Dispersion that rises with the mean defeats the parametric trend.
dispersion <- ifelse(seq_along(genes) <= 300, 0.05 + 2 / level, 0.01 * level^0.4) * exp(rnorm(600, sd = 0.9))
means <- (level * matrix(exp(rnorm(1200, sd = 0.3)), 600)) %*% t(shares)
counts <- matrix(as.integer(rnbinom(length(means), mu = means, size = 1 / dispersion)), 600, dimnames = list(genes, samples))
save(data.frame(gene = genes, counts), "bulk")
save(data.frame(sample = samples, shares), "proportions")
save(data.frame(sample = samples, group = c("control", "case")[case + 1]), "samples")

analyse <- function(name, rows, columns, ...) {
  design <- cbind(shares, shares * case)[columns, ]
  colnames(design) <- c("A", "B", "caseA", "caseB")
  data <- DESeqDataSetFromMatrix(counts[rows, columns], data.frame(case = case[columns]), design)
  fit <- DESeq(data, quiet = TRUE, ...)
  trend <- dispersionFunction(fit)
  message(name, ": ", attr(trend, "fitType"), " trend, prior variance ", attr(trend, "dispPriorVar"))
  tests <- lapply(c("A", "B"), function(type) {
    result <- results(fit, name = paste0("case", type), independentFiltering = FALSE)
    data.frame(gene = genes[rows], cell_type = type, statistic = result$stat)
  })
  name <- paste0("expected/deseq2.", name)
  save(do.call(rbind, tests), name)
  save(data.frame(gene = genes[rows], dispersion_trend = mcols(fit)$dispFit), paste0(name, ".genes"))
  save(data.frame(name = "prior_variance", value = attr(trend, "dispPriorVar")), paste0(name, ".scalars"))
}
for (df in 1:3) analyse(paste0("df", df), 1:300, 1:(4 + df))
analyse("local", 301:600, 1:16)
analyse("mean", 301:600, 1:16, fitType = "mean")
