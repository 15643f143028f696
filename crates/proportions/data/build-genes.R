# Builds genes.tsv.gz, the table of human gene ids, and genes.NOTICE.txt beside it.
# Needs Debian's r-bioc-org.hs.eg.db. From the top of the repository: Rscript crates/proportions/data/build-genes.R
suppressMessages(library(org.Hs.eg.db))

database <- org.Hs.eg_dbconn()
genes <- DBI::dbGetQuery(database, "
  SELECT gene_id, symbol, gene_type, group_concat(ensembl_id, ' ') AS ensembl
  FROM genes JOIN gene_info USING (_id) JOIN genetype USING (_id) LEFT JOIN ensembl USING (_id)
  GROUP BY _id")
genes <- genes[!is.na(genes$ensembl) | genes$gene_type == "protein-coding", ]
genes <- genes[order(as.integer(genes$gene_id)), ]

ensembl_numbers <- function(ids) paste(sort(as.integer(sub("ENSG", "", ids))), collapse = " ")
ensembl <- vapply(strsplit(genes$ensembl, " "), ensembl_numbers, "")

table <- gzfile("crates/proportions/data/genes.tsv.gz", "wb", compression = 9)
writeLines(paste(genes$gene_id, genes$symbol, ensembl, sep = "\t"), table)
close(table)

version <- as.character(packageVersion("org.Hs.eg.db"))
copyright <- readLines("/usr/share/doc/r-bioc-org.hs.eg.db/copyright")
writeLines(c(
  paste("genes.tsv.gz is an extract of the Bioconductor package org.Hs.eg.db", version, "by Marc Carlson,"),
  "whose source is at https://bioconductor.org/packages/org.Hs.eg.db/. The extract is under the same",
  "licence, the Artistic License 2.0, which follows.",
  "",
  "How it differs from the package: it has only the genes that code for a protein or have an Ensembl id,",
  "and for each only the Entrez id, the symbol and the numbers of its Ensembl ids. build-genes.R makes it.",
  "",
  trimws(copyright, "right")
), "crates/proportions/data/genes.NOTICE.txt")
