# Writes expected/limma.tsv.gz: limma's moderated test of the first 60 genes. Run it in this folder.
y <- as.matrix(read.delim("bulk.tsv.gz", row.names = 1))[1:60, ]
s <- read.delim("samples.tsv.gz")
fit <- limma::eBayes(limma::lmFit(log2(y + 0.5), model.matrix(~ I(group == "case") + age + batch, s)))
table <- data.frame(gene = rownames(y), cell_type = "bulk", log2_fold_change = fit$coefficients[, 2],
                    statistic = fit$t[, 2], p_value = fit$p.value[, 2])
write.table(table, gzfile("expected/limma.tsv.gz"), sep = "\t", quote = FALSE, row.names = FALSE)
