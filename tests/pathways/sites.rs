//! Methylation with an array's manifest.

use cellsift::analysis::GeneTable;
use cellsift::analysis::share::EquivalentCommand;
use cellsift::study::dataset::Role;

use super::*;

const SAMPLES: usize = 40;

/// Each site's gene. The genes of `set1` have ten sites each, and the others one.
fn genes_of_sites() -> Vec<usize> {
    (0..GENES).flat_map(|gene| vec![gene; if gene / SIZE == 1 { 10 } else { 1 }]).collect()
}

/// In cases, the sites of `set0` gain in Mono, and one in ten of all other sites gains in the whole tissue.
fn methylation() -> Vec<MemoryFile> {
    let (mut stream, genes) = (stream(1, "sites", 0), genes_of_sites());
    let mut shares = Matrix::from_fn(SAMPLES, 3, |_, _| stream.random_range(0.1..1.0));
    shares.values_mut().chunks_exact_mut(3).for_each(make_shares);
    let levels = Matrix::from_fn(genes.len(), 3, |_, _| stream.random_range(0.2..0.6));
    let betas = Matrix::from_fn(genes.len(), SAMPLES, |site, i| {
        let gain = if genes[site] < SIZE { 0.2 * shares[(i, 1)] } else { 0.04 * f64::from(site % 10 == 0) };
        let level: f64 = (0..3).map(|k| shares[(i, k)] * levels[(site, k)]).sum();
        level + gain * (i % 2) as f64 + 0.02 * stream.sample::<f64, _>(StandardNormal)
    });
    let sites = ids("cg0000", genes.len()).into_iter().map(|id| id + "_TC21").collect();
    files((sites, betas), (&TYPES, shares), "group", group)
}

fn manifest(head: &str, line: impl Fn(String, usize, usize, String) -> String, tail: &str) -> MemoryFile {
    let genes = genes_of_sites();
    let lines = ids("cg0000", genes.len()).into_iter().enumerate();
    let lines =
        lines.map(|(site, id)| line(id, 1 + site % 3, 1000 * (site + 1), format!("G{:04}", genes[site])));
    MemoryFile::new("array.txt", format!("{head}\n{}\n{tail}", Vec::from_iter(lines).join("\n")).into_bytes())
}

fn illumina() -> MemoryFile {
    let head = "Illumina, Inc.,,,,,\n[Heading],,,,,\nDescriptor File Name,x.bpm,,,,\n[Assay],,,,,\n\
                IlmnID,Name,AddressA_ID,CHR,MAPINFO,UCSC_RefGene_Name";
    let line =
        |id, chromosome, position, gene| format!("{id},{id},3,{chromosome},{position},{gene};{gene};OTHER");
    manifest(head, line, "[Controls],,,,,\n21630339,STAINING,-99,DNP(20K),,\n")
}

fn zhou() -> MemoryFile {
    let line = |id, chromosome, position: usize, gene| {
        format!("chr{chromosome}\t{}\t{}\t+\t{id}_TC21\t{gene};OTHER", position - 1, position + 1)
    };
    manifest(
        "CpG_chrm\tCpG_beg\tCpG_end\tprobe_strand\tProbe_ID\tgenesUniq",
        line,
        "NA\tNA\tNA\t*\tcg9_BC11\tNA\n",
    )
}

#[test]
fn either_manifest_gives_sites_their_genes_positions_and_pathways() {
    for manifest in [illumina(), zhou()] {
        let session = analysed([manifest].into_iter().chain(methylation()).collect(), by_group());
        let outcome = session.outcome().unwrap();
        assert_eq!(session.inputs().files()[0].role, Some(Role::Sites));
        assert!(EquivalentCommand::new(session.inputs(), &outcome.recipe).text.contains("--sites array.txt"));

        let mut text = Vec::new();
        GeneTable::new(outcome).write_tsv(&mut text).unwrap();
        let genes = Tsv::parse(&String::from_utf8(text).unwrap());
        let second = ["symbol", "chromosome", "position"].map(|column| genes.texts(column).nth(1).unwrap());
        assert_eq!(second, ["G0001;OTHER", "2", "2000"]);

        let plot = outcome.manhattan(0, None).unwrap().unwrap();
        assert_eq!(Vec::from_iter(plot.chromosomes.iter().map(|own| own.0)), ["1", "2", "3"]);
        assert!(
            plot.sites[0].height > 8.0
                && plot.bars.iter().all(|&[_, height]| height <= plot.sites[499].height)
        );

        // Every gene of set1 has a changed site, but only because it has so many.
        let table = tsv(test_sets(&session, &gmt(&ids("G", GENES))).unwrap());
        assert_eq!(calls(&table, 0.05), ["set0 Mono +", "set0 tissue +"]);
    }
}

#[test]
fn without_a_manifest_it_says_what_to_bring() {
    let mut session = analysed(methylation(), by_group());
    assert_eq!(session.outcome().unwrap().manhattan(0, None).unwrap(), None);
    let said = test_sets(&session, &gmt(&ids("G", GENES))).err().unwrap().to_string();
    assert!(said.contains("manifest from Illumina"), "{said}");

    let foreign = MemoryFile::new("other.csv", &b"IlmnID,CHR,MAPINFO\ncg77,1,5\n"[..]);
    session.add_file(Rc::new(foreign), FileChoices::default(), &Progress::silent()).unwrap();
    let said = session.run(&serde_json::from_value(by_group()).unwrap(), &Progress::silent()).unwrap_err();
    assert!(said.to_string().contains("none of the study's sites"), "{said}");
}

#[test]
fn beta_values_beside_their_positions_are_no_manifest() {
    let text = "TargetID,CHR,MAPINFO,A,B,C,D\ncg01,1,50,0.1,0.2,0.3,0.4\ncg02,2,70,0.5,0.2,0.1,0.6\n";
    let mut session = Session::new(Host::NATIVE);
    session
        .add_file(
            Rc::new(MemoryFile::new("b.csv", text.as_bytes())),
            FileChoices::default(),
            &Progress::silent(),
        )
        .unwrap();
    assert_ne!(session.inputs().files()[0].role, Some(Role::Sites));
}
