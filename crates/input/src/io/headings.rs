//! What a column's heading says about it.

/// Headings of columns of ids, as [`plain_name`] gives them.
const ID_HEADINGS: &str = "id ids name names gene genes geneid geneids genename genesymbol symbol idref probe probeid \
    probeset probesetid cpg ilmnid targetid feature featureid ensembl ensemblid ensemblgeneid entrez entrezid \
    entrezgene entrezgeneid transcript transcriptid sample samples sampleid samplename mixture inputsample run \
    cell cellid barcode celltype";
/// Headings of columns that describe genes, even when they hold numbers.
const ANNOTATION_HEADINGS: &str = "chr chrom chromosome seqnames start end stop strand length genelength width \
    effectivelength efflength position mapinfo description biotype genebiotype genetype entrez entrezid \
    entrezgene entrezgeneid geneid ncbigeneid hgncid gccontent";

/// A heading in lower case, with nothing but its letters and digits.
pub fn plain_name(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Whether `name` is one of the space-separated `words`, apart from letter case and punctuation.
pub fn is_among(name: &str, words: &str) -> bool {
    let name = plain_name(name);
    words.split(' ').any(|word| word == name)
}

/// The words of a heading in lower case, without its digits and punctuation.
///
/// ```
/// assert_eq!(cellsift_input::io::words_of("SentrixBarcode_A2"), ["sentrix", "barcode", "a"]);
/// ```
pub fn words_of(name: &str) -> Vec<String> {
    let (mut words, mut before) = (Vec::<String>::new(), ' ');
    for letter in name.chars() {
        if letter.is_alphabetic() {
            if !before.is_alphabetic() || before.is_lowercase() && letter.is_uppercase() {
                words.push(String::new());
            }
            words.last_mut().into_iter().for_each(|word| word.extend(letter.to_lowercase()));
        }
        before = letter;
    }
    words
}

/// Whether a word of `name`, or two in a row, are one of the space-separated `words`.
pub fn has_word(name: &str, words: &str) -> bool {
    let own = words_of(name);
    let is_listed = |own: &str| words.split(' ').any(|word| word == own);
    own.iter().any(|word| is_listed(word)) || own.windows(2).any(|pair| is_listed(&pair.concat()))
}

pub fn is_id_heading(name: &str) -> bool {
    is_among(name, ID_HEADINGS)
}

pub fn is_annotation_heading(name: &str) -> bool {
    is_among(name, ANNOTATION_HEADINGS)
}

/// No heading, or one that a program gives to row numbers: `X.1`, `Unnamed: 0`, `...1`, `level_0`.
pub fn is_index_heading(name: &str) -> bool {
    let letters = name.replace(|c: char| !c.is_alphabetic(), "");
    letters.is_empty()
        || is_among(
            &letters,
            "x v c column unnamed index idx level row rows rowid rowname rownames rn n no nr",
        )
}
