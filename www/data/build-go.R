# Builds the human Gene Ontology sets and their notice, from Debian's r-bioc-go.db and r-bioc-org.hs.eg.db.
# Run from the top of the repository: Rscript www/data/build-go.R
suppressMessages({
  library(GO.db)
  library(org.Hs.eg.db)
})
sizes <- c(10, 500)
symbols <- with(toTable(org.Hs.egSYMBOL), setNames(symbol, gene_id))
# A gene belongs to each term that it is annotated with, and to all terms above it.
annotations <- toTable(org.Hs.egGO2ALLEGS)

for (branch in c("BP", "MF", "CC")) {
  rows <- annotations[annotations$Ontology == branch, ]
  sets <- split(unname(symbols[rows$gene_id]), rows$go_id)
  sets <- lapply(sets, function(genes) sort(unique(genes), method = "radix"))
  sets <- sets[lengths(sets) >= sizes[1] & lengths(sets) <= sizes[2]]
  # Neighbours that share genes compress better.
  genes <- sort(vapply(sets, paste, "", collapse = "\t"), method = "radix")
  out <- gzfile(sprintf("www/data/go-%s.gmt.gz", tolower(branch)), "wb", compression = 9)
  writeLines(paste(Term(names(genes)), names(genes), genes, sep = "\t"), out)
  close(out)
  message(branch, ": ", length(sets), " sets")
}

release <- with(metadata(GO.db), value[name == "GOSOURCEDATE"])
notice <- sprintf("go-bp.gmt.gz, go-mf.gmt.gz and go-cc.gmt.gz are extracts of the Bioconductor packages GO.db %s and
org.Hs.eg.db %s by Marc Carlson, whose sources are at https://bioconductor.org/packages/GO.db/ and
https://bioconductor.org/packages/org.Hs.eg.db/. The extracts are under the packages' licence, the
Artistic License 2.0, which follows.

The terms and annotations are the work of the Gene Ontology Consortium (https://geneontology.org, release
%s), under the Creative Commons Attribution 4.0 licence (https://creativecommons.org/licenses/by/4.0/),
and come without warranty. Gene symbols are from NCBI's Entrez Gene.

How the extracts differ from the packages: they have only the terms with %d to %d human genes, counting
those of the terms below them, and for each only its name, its id and its genes' symbols. build-go.R makes them.
", packageVersion("GO.db"), packageVersion("org.Hs.eg.db"), release, sizes[1], sizes[2])
licence <- readLines("/usr/share/doc/r-bioc-go.db/copyright")
writeLines(c(notice, licence), "www/data/go.NOTICE.txt")
