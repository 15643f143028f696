"""Writes the h5ad fixtures with the anndata package. Run it in this folder."""
import anndata
import numpy as np
import pandas as pd
from scipy import sparse

counts = pd.read_csv("../sim-singlecell/cells.tsv.gz", sep="\t", index_col=0).T
labels = pd.read_csv("../sim-singlecell/cell_labels.tsv.gz", sep="\t", index_col=0)


def cells(counts, store):
    obs = labels.loc[counts.index].assign(total=counts.sum(axis=1))
    return anndata.AnnData(store(counts.to_numpy(np.float32)), obs, pd.DataFrame(index=counts.columns))


cells(counts, sparse.csr_matrix).write_h5ad("../sim-singlecell/cells.h5ad", compression="gzip")

few = counts.iloc[::10, :40]
cells(few, sparse.csr_matrix).write_h5ad("csr.h5ad")
cells(few, sparse.csc_matrix).write_h5ad("csc-gzip.h5ad", compression="gzip")
cells(few, np.asarray).write_h5ad("dense-lzf.h5ad", compression="lzf")
cells(few, lambda x: np.log1p(x)).write_h5ad("logs.h5ad")

layered = cells(few, np.log1p)
layered.layers["counts"] = few.to_numpy(np.int32)
layered.write_h5ad("layer.h5ad", compression="gzip")

scaled = cells(few, sparse.csc_matrix)
scaled.raw = scaled
scaled = scaled[:, :10].copy()
scaled.X = scaled.X.toarray() - 3
anndata.settings.allow_write_nullable_strings = True
scaled.obs["subject"] = scaled.obs["subject"].astype("string")
scaled.write_h5ad("raw.h5ad", convert_strings_to_categoricals=False)
