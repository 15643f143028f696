//! Where a cell type belongs, going by the names that the atlas, LM22, TIL10, EPIC and the Cell Ontology use.

/// A kind of cell, the kind that it is part of, and the words that name it. A word with `*` is a word's start.
/// The first kind that a name fits is its own, so narrow ones come before the broad ones that share a word.
const KINDS: &[(&str, &str, &str)] = &[
    ("Islet cells", "Epithelial cells", "islet* endocrine"),
    ("Exocrine cells", "Epithelial cells", "acinar duct ductal"),
    ("Dendritic cells", "Mononuclear phagocytes", "dendritic dc dcs *dc *dcs cdc1 cdc2 langerhans"),
    ("Macrophages", "Monocytes and macrophages", "macro* microglia* micro kupffer"),
    ("Monocytes", "Monocytes and macrophages", "monocyt* mono monos cd14"),
    ("Monocytes and macrophages", "Mononuclear phagocytes", ""),
    ("Mononuclear phagocytes", "Myeloid cells", "phagocyte*"),
    ("Neutrophils", "Granulocytes", "neutro* neu"),
    ("Mast cells", "Granulocytes", "mast"),
    ("Granulocytes", "Myeloid cells", "granulocyte* gran eosino* eos baso*"),
    ("Myeloid cells", "Immune cells", "myeloid"),
    ("Unconventional T cells", "Cytotoxic T cells", "mait nkt gd gdt tgd vd2 unconv*"),
    ("CD8 T cells", "Cytotoxic T cells", "cd8 tcd8"),
    ("CD4 T cells", "T cells", "cd4 tcd4 treg* helper regulatory tfh th1 th2 th17"),
    ("Cytotoxic T cells", "T cells", "cytotoxic"),
    ("T cells", "T and NK cells", "t cd3"),
    ("NK cells", "T and NK cells", "nk killer cd56"),
    ("T and NK cells", "Lymphocytes", ""),
    ("Plasma cells", "B and plasma cells", "plasma plasmablast*"),
    ("B cells", "B and plasma cells", "b cd19 bnv bmem"),
    ("B and plasma cells", "Lymphocytes", ""),
    ("Lymphocytes", "Immune cells", "lymphocyte* lymphoid"),
    ("Immune cells", "", "immune leukocyte* leucocyte*"),
    ("Red cells and platelets", "", "erythro* platelet* megakaryo*"),
    ("Oligodendrocytes and precursors", "Glia", "oligo* opc opcs"),
    ("Astrocytes", "Glia", "astro*"),
    ("Glia", "Neurons and glia", "glia glial schwann"),
    ("Neurons", "Neurons and glia", "neuro neuron* interneuron* excitatory inhibitory gaba* glutamatergic"),
    ("Neurons and glia", "", ""),
    ("Endothelial cells", "Vascular cells", "endo endothel*"),
    ("Mural cells", "Vascular cells", "mural pericyte* smooth"),
    ("Vascular cells", "Stromal cells", "vascular"),
    ("Fibroblasts", "Stromal cells", "fibro* myofibro* caf cafs stellate"),
    ("Stromal cells", "", "stroma* mesenchymal adipocyte*"),
    ("Muscle cells", "", "muscle cardiomyocyte* myocyte* myoblast* satellite"),
    ("Nephron cells", "Epithelial cells", "tubule* henle podocyte* collecting"),
    (
        "Epithelial cells",
        "",
        "epitheli* hepatocyte* cholangiocyte* keratinocyte* enterocyte* goblet paneth crypt enteroendocrine pneumocyte* ciliated club",
    ),
];

/// Names that the words above would mislead about: every word of the first part is in the name.
const PHRASES: &[(&str, &str)] = &[
    ("collecting duct", "Nephron cells"),
    ("gamma delta", "Unconventional T cells"),
    ("mucosal invariant", "Unconventional T cells"),
    ("t and nk", "T and NK cells"),
    ("nk t", "Unconventional T cells"),
    ("b and plasma", "B and plasma cells"),
    ("monocytes macrophages", "Monocytes and macrophages"),
    ("cd4 cd8", "T cells"),
    ("alpha beta", ""),
    ("pancreatic a", "Islet cells"),
    ("pancreatic b", "Islet cells"),
    ("pancreatic d", "Islet cells"),
    ("pancreatic pp", "Islet cells"),
    ("alpha", "Islet cells"),
    ("beta", "Islet cells"),
    ("delta", "Islet cells"),
    ("gamma", "Islet cells"),
];

/// The kinds that a cell type belongs to, narrowest first; none if its name is not known.
///
/// ```
/// use cellsift_model::study::ancestry;
/// assert_eq!(ancestry("T.cells.CD4")[..3], ["CD4 T cells", "T cells", "T and NK cells"]);
/// assert_eq!(ancestry("type B pancreatic cell"), ["Islet cells", "Epithelial cells"]);
/// assert!(ancestry("Celltype1").is_empty());
/// ```
pub fn ancestry(cell_type: &str) -> Vec<&'static str> {
    let words = words(cell_type);
    let has = |pattern: &str| {
        words.iter().any(|word| match (pattern.strip_suffix('*'), pattern.strip_prefix('*')) {
            (Some(start), _) => word.starts_with(start),
            (_, Some(end)) => word.strip_suffix(end).is_some_and(|start| start.len() == 1),
            _ => word == pattern,
        })
    };
    let by_phrase = || PHRASES.iter().find(|(phrase, _)| phrase.split(' ').all(has)).map(|entry| entry.1);
    let by_word = || KINDS.iter().find(|kind| kind.2.split_whitespace().any(has)).map(|kind| kind.0);
    let as_written = KINDS.iter().map(|kind| kind.0).find(|kind| kind.eq_ignore_ascii_case(cell_type));
    let own = as_written.or_else(|| by_phrase().filter(|kind| !kind.is_empty())).or_else(by_word);
    let parent = |name: &&str| KINDS.iter().find(|kind| kind.0 == *name).map(|kind| kind.1);
    std::iter::successors(own, |name| parent(name).filter(|parent| !parent.is_empty())).collect()
}

/// In lower case, parted at marks and where a capital starts a word, and without "cell" at their ends.
fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut previous) = (String::new(), ' ');
    for letter in name.chars() {
        if letter.is_uppercase() && (previous.is_lowercase() || previous.is_numeric()) {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase());
        previous = letter;
    }
    let bare = |word: &str| word.trim_end_matches("cells").trim_end_matches("cell").to_owned();
    spaced.split(|letter: char| !letter.is_alphanumeric()).map(bare).collect()
}
