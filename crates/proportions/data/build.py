"""Builds the atlas, the table of genes, the Hallmark and Reactome sets, and the notice that goes with them.

    python3 crates/proportions/data/build.py SOURCES

Needs NumPy, SciPy and pandas. SOURCES holds the published tables as tab-separated text; docs/atlas.md says where each is from:

    profiles/NAME.tsv.gz      gene symbols by cell types, linear, per million
    signatures/til10.tsv.gz   methylation/blood-{450k,epic}.tsv.gz   gene-sets/{hallmark,reactome}-{human,mouse}.gmt.gz
    genes/{human,mouse}.tsv.gz (ensembl, entrez, symbol, chromosome, length, biotype)   genes/orthologues.tsv.gz   licences/*.txt
"""
import gzip
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import brentq

SOURCES, HERE = Path(sys.argv[1]), Path(__file__).resolve().parent
SETS = HERE.parents[2] / "www/data"
# Genes whose levels follow the protocol, the genotype or one clone, more than the cell type.
ERRATIC = r"(?i)(RP[LS]\d+[AXYL]?\d?$|RPLP\d|RPSA$|HLA-|H2-|HB[ABDGEMQZ]\d?($|-)|IG[HKL][VDJCGAM]|JCHAIN)"
# Disease raises these inside cells, and as markers they would pass that off as a change in the mix.
RESPONSES = ("INTERFERON_ALPHA_RESPONSE", "INTERFERON_GAMMA_RESPONSE", "TNFA_SIGNALING_VIA_NFKB")


def read(path, **options):
    return pd.read_csv(SOURCES / path, sep="\t", **options)


def write(path, text):
    path.write_bytes(gzip.compress(text.encode(), mtime=0))


def gene_sets(name):
    return gzip.decompress((SOURCES / f"gene-sets/{name}.gmt.gz").read_bytes()).decode()


@cache
def genes(species):
    table = read(f"genes/{species}.tsv.gz", dtype={"chromosome": str, "entrez": "Int64"}).dropna(subset="symbol")
    sets = (line.split("\t") for line in gene_sets(f"hallmark-{species}").splitlines())
    responsive = {gene for name, _, *members in sets if name.endswith(RESPONSES) for gene in members}
    coding = table.biotype == "protein_coding"
    steady = ~table.chromosome.isin(["Y", "MT"]) & ~table.symbol.str.match(ERRATIC) & ~table.symbol.isin(responsive)
    # Of genes that share a symbol or an Entrez id, the first is the one meant.
    return table.assign(coding=coding, marker=coding & steady).sort_values(["coding", "ensembl"], ascending=[False, True])


def facts(species, symbols):
    table = genes(species).drop_duplicates("symbol").set_index("symbol").reindex(symbols)
    return table.assign(length=table.length.fillna(table.length.median()), marker=table.marker.eq(True))


def per_million(table):
    return table / table.sum() * 1e6


@cache
def source(name):
    table = read("signatures/til10.tsv.gz" if name == "til10" else f"profiles/{name}.tsv.gz", index_col=0)
    if name in ("human-brain", "human-pancreas"):
        # Full-length reads grow with gene length; all other sources count transcripts.
        return per_million(table.div(facts("human", table.index).length, axis=0))
    if name in ("human-liver", "human-skin"):
        # Means of log(1 + counts per 10,000), rescaled: find the scale at which they sum to 10,000 again.
        scale = lambda logs: brentq(lambda factor: np.expm1(factor * logs).sum() - 1e4, 1e-9, 20 / logs.max())
        return per_million(table.apply(lambda logs: np.expm1(scale(logs) * logs)))
    return table


def types(name, patterns):
    """Each cell type as the mean of the source's columns that its pattern finds."""
    table = pd.DataFrame({cell_type: source(name).filter(regex=pattern).mean(axis=1) for cell_type, pattern in patterns.items()})
    assert table.notna().all(axis=None), name
    return table


def pure_types(name, patterns):
    """Less the stray RNA that each type holds of each other, which shows alike in all the other's most specific genes.

    Not for human blood or the gut's lining, whose types are close kin that truly share their genes. The human brain's two
    sources hold different strays, which their consensus thins.
    """
    table = types(name, patterns)
    levels = table[facts(name.split("-")[0], table.index).marker].to_numpy()
    stray = []
    for own in range(levels.shape[1]):
        specific = np.argsort(-levels[:, own] / (np.delete(levels, own, axis=1).max(axis=1) + 100), kind="stable")[:15]
        low, middle = np.quantile(levels[specific] / levels[specific, own][:, None], [0.25, 0.5], axis=0)
        stray.append(np.minimum(middle, 2 * low))
    return per_million(pd.DataFrame(table.to_numpy() @ np.linalg.inv(stray), table.index, table.columns).clip(lower=0))


def side_by_side(*tables):
    return pd.concat(tables, axis=1).fillna(0)


def consensus(first, *others, floor=2):
    """The geometric mean of the tables that have each gene. The first has every cell type."""
    logs = [np.log(first + floor)]
    for table in others:
        shared = table.index.intersection(first.index)
        known = first.loc[shared, table.columns]
        table = table * np.median((known.max(axis=1) + floor) / (table.loc[shared].max(axis=1) + floor))
        # A type that this table lacks follows its platform as far as the gene's other types can show that.
        lacking = first.loc[shared].drop(columns=table.columns)
        unseen = lacking.sum(axis=1) + floor
        lacking = lacking.mul((table.loc[shared].sum(axis=1) + unseen) / (known.sum(axis=1) + unseen), axis=0)
        table = table.join(lacking).apply(lambda levels: levels.fillna(table.min(axis=1)))
        logs.append(np.log(table[first.columns] + floor))
    return (np.exp(pd.concat(logs).groupby(level=0).mean()) - floor).clip(lower=0)


def human_blood():
    return consensus(
        types("human-blood-tpm", {"B cells": "^B", "CD4 T cells": "CD4", "CD8 T cells": "CD8", "NK cells": "NK", "Monocytes": "Mono", "Neutrophils": "Neu"}),
        types("human-immune-census", {"B cells": "(memory|naive).B", "CD4 T cells": "CD4|helper", "CD8 T cells": "cytotoxic|CD8", "NK cells": "natural", "Monocytes": "monocyte"}),
        types("human-tumour", {"B cells": "^B", "CD4 T cells": "CD4|Treg", "CD8 T cells": "CD8", "NK cells": "NK", "Monocytes": "mono", "Neutrophils": "neu"}),
        types("til10", {"B cells": "^B", "CD4 T cells": "CD4", "CD8 T cells": "CD8", "NK cells": "NK", "Monocytes": "Mono", "Neutrophils": "Neu"}),
    )


def mouse_brain():
    table = pure_types("mouse-brain-sorted", {
        "Neurons": "Neuron", "Astrocytes": "Ast", "Oligodendrocytes": "Oligodendrocytes?$", "Oligodendrocyte precursors": "Precur",
        "Microglia": "Micro", "Endothelial cells": "Endo"})
    # The microglia among the sorted precursors are at rest and the sorted microglia are not, so no one share of these removes those.
    others = table.drop(columns=["Microglia", "Oligodendrocyte precursors"]).max(axis=1)
    microglial = (table.Microglia > 10 * others) & (table.Microglia > table["Oligodendrocyte precursors"])
    table["Oligodendrocyte precursors"] = table["Oligodendrocyte precursors"].mask(microglial, others)
    return table


def from_lung(*names):
    """Stromal and immune cells, for the tissues whose sources have none."""
    patterns = {"Fibroblasts": "fibro", "Smooth muscle cells": "muscle", "Endothelial cells": "vessel", "Macrophages": "MARCOneg",
                "T cells": "T.cell", "B and plasma cells": "B.cell|plasma.c"}
    return types("human-lung", {name: patterns[name] for name in names})


def tissues():
    """Each tissue's profiles, and the levels in cells that it has but does not estimate, whose genes make no markers."""
    blood = human_blood()
    red = types("human-immune-census", {"red": "erythroid", "platelets": "mega"})
    yield "human-blood", blood, red

    tumour = {"B cells": "^B", "CD4 T cells": "CD4|Treg", "CD8 T cells": "CD8", "NK cells": "NK", "Neutrophils": "neu",
              "Macrophages": "macro", "Fibroblasts": "fibro", "Endothelial cells": "endo"}
    profiles = side_by_side(per_million(blood).drop(columns="Monocytes"), from_lung("Macrophages", "Fibroblasts", "Endothelial cells"))
    profiles, signature = consensus(profiles, types("human-tumour", tumour)), source("human-tumour").index
    # Only the signature's genes are known to be silent in cancer cells.
    yield "human-tumour", profiles, pd.DataFrame({"cancer": np.inf}, profiles.index.difference(signature))

    brain = {"Neurons": "Neu", "Astrocytes": "Ast", "Oligodendrocytes": "Oli", "Microglia": "Mic", "Endothelial cells": "End"}
    yield "human-brain", consensus(types("human-brain-sorted", brain), types("human-brain", brain)), None
    yield "human-pancreas", pure_types("human-pancreas", {
        "Acinar cells": "acinar", "Ductal cells": "duct", "Alpha cells": "A.cell", "Beta cells": "type.B", "Delta cells": "D.cell", "Stellate cells": "mesen"}), None
    yield "human-liver", pure_types("human-liver", {
        "Hepatocytes": "Hep", "Cholangiocytes": "Chol", "Endothelial cells": "LSEC|endoth", "Stellate cells": "Stell", "Macrophages": "macro",
        "T and NK cells": "T.cells|NK", "B and plasma cells": "B.cells"}), types("human-liver", {"red": "Erth"})
    yield "human-lung", pure_types("human-lung", {
        "Alveolar epithelium": "alveolar", "Ciliated cells": "cili", "Endothelial cells": "vessel", "Fibroblasts": "fibro|muscle",
        "Monocytes and macrophages": "macro|monoc", "Mast cells": "mast", "T and NK cells": "T.cell|natural", "B and plasma cells": "B.cell|plasma.c"}), None
    yield "human-heart", pure_types("human-heart", {
        "Cardiomyocytes": "Cardio", "Fibroblasts": "Fibro", "Endothelial cells": "Endo", "Mural cells": "Peri|Smooth", "Adipocytes": "Adip",
        "Myeloid cells": "Myel", "Lymphocytes": "Lymph"}), None
    yield "human-muscle", pure_types("human-muscle", {
        "Muscle fibres": "Mature", "Satellite cells": "MuSC", "Fibroblasts": "Fibro", "Endothelial cells": "Endo", "Mural cells": "Peri|Smooth",
        "Macrophages": "acroph", "Lymphocytes": "B.T"}), types("human-muscle", {"red": "Eryth", "platelets": "Plate"})
    yield "human-skin", pure_types("human-skin", {
        "Keratinocytes": "Kerat", "Melanocytes": "Melan", "Fibroblasts": "Fibro", "Endothelial cells": "EC", "Mural cells": "Peri",
        "Macrophages": "acroph", "T cells": "^T"}), types("human-skin", {"red": "Eryth"})
    gut = {"Enterocytes": "Enterocyte", "Goblet cells": "Goblet", "Crypt cells": "Prog|Stem|TA"}
    yield "human-gut", side_by_side(types("human-ileum", gut).add(types("human-rectum", gut), fill_value=0) / 2, from_lung(
        "Fibroblasts", "Smooth muscle cells", "Endothelial cells", "Macrophages", "T cells", "B and plasma cells")), None

    # The columns of cells that are still in the marrow's stages are left out.
    blood = pure_types("mouse-blood", {
        "B cells": "^B.c.*(Ly6d|Rps|Vpre)", "T cells": "^T", "NK cells": "NK", "Monocytes": "Mono.*(Ace|F13|S100)", "Neutrophils": "Neu.*(Il1b|Retn)"})
    spleen = pure_types("mouse-spleen", {
        "B cells": "zone", "T cells": "^T", "NK cells": "NK", "Monocytes": "Mono", "Neutrophils": "Gran", "Macrophages": "Macro", "Dendritic cells": "Dend"})
    red = types("mouse-blood", {"red": "Eryth"})
    yield "mouse-blood", consensus(blood, spleen[blood.columns]), side_by_side(red, spleen.drop(columns=blood.columns))
    yield "mouse-spleen", consensus(spleen, blood), red
    yield "mouse-brain", mouse_brain(), None
    yield "mouse-liver", pure_types("mouse-liver", {
        "Hepatocytes": "epatocyte", "Cholangiocytes": "Epith", "Endothelial cells": "Endo", "Stellate cells": "Strom", "Macrophages": "Kupf",
        "Neutrophils": "Granu|Neutro", "T cells": "^T", "B cells": "Fcmr"}), red
    yield "mouse-lung", pure_types("mouse-lung", {
        "Alveolar epithelium": "^AT", "Airway epithelium": "Cili|Clara", "Endothelial cells": "Endo", "Fibroblasts": "Strom",
        "Macrophages": "macro", "Neutrophils": "Neutro", "T and NK cells": "^T|NK", "B cells": "^B.c"}), red
    yield "mouse-kidney", pure_types("mouse-kidney", {
        "Proximal tubule": "roximal", "Loop of Henle": "Thick", "Distal tubule": "convol", "Collecting duct": "ollecting",
        "Endothelial cells": "ndothel", "Fibroblasts": "Strom", "Macrophages": "Macro", "Lymphocytes": "^[BT].cell"}), red


def write_tissue(name, profiles, unestimated):
    profiles = per_million(profiles)
    profiles = profiles[profiles.max(axis=1) >= 2].sort_index()
    about = facts(name.split("-")[0], profiles.index)
    marker = about.marker
    if unestimated is not None:
        marker &= unestimated.max(axis=1).reindex(profiles.index, fill_value=0) <= profiles.max(axis=1)
    table = pd.concat([(about.length / 1000).round(1).clip(lower=0.1), marker.astype(int), profiles.round(1)], axis=1)
    write(HERE / f"{name}.tsv.gz", table.to_csv(sep="\t", index_label="gene", float_format="%.3g", lineterminator="\n"))


def write_methylation(array):
    levels = read(f"methylation/blood-{array}.tsv.gz", index_col=0)[["B cells", "CD4 T cells", "CD8 T cells", "NK cells", "Monocytes", "Neutrophils"]]
    table = pd.concat([pd.DataFrame({"length": 1, "marker": 1}, levels.index), levels], axis=1).sort_index()
    write(HERE / f"human-blood-{array}.tsv.gz", table.to_csv(sep="\t", index_label="gene", lineterminator="\n"))


def write_genes():
    """On each line: Ensembl id, Entrez id, symbol, length in kb if the gene can be a marker, and a mouse gene's human orthologue."""
    pairs = read("genes/orthologues.tsv.gz").set_index("mouse_ensembl").human_ensembl
    table = pd.concat([genes("human"), genes("mouse")], ignore_index=True)
    table["orthologue"] = table.ensembl.map(pairs).map(pd.Series(table.index, table.ensembl)).astype("Int64")
    table["length"] = (table.length.fillna(table.length[table.coding].median()) / 1000).round(1).clip(lower=0.1).where(table.marker)
    columns = ["ensembl", "entrez", "symbol", "length", "orthologue"]
    write(HERE / "genes.tsv.gz", table[columns].to_csv(sep="\t", header=False, index=False, float_format="%g", lineterminator="\n"))


def write_notice():
    licences = {"Creative Commons Attribution 4.0": "CC-BY-4.0", "quanTIseq": "quanTIseq", "biolearn": "biolearn"}
    texts = [f"\n\n==== {title} ====\n\n{(SOURCES / f'licences/{file}.txt').read_text().strip()}" for title, file in licences.items()]
    notice = HERE / "atlas.NOTICE.txt"
    notice.write_text(notice.read_text().split("\n\n====")[0].rstrip() + "".join(texts) + "\n")


for tissue in tissues():
    write_tissue(*tissue)
for array in ("450k", "epic"):
    write_methylation(array)
write_genes()
for name in ("hallmark-human", "hallmark-mouse", "reactome-human", "reactome-mouse"):
    write(SETS / f"{name}.gmt.gz", gene_sets(name))
write_notice()
