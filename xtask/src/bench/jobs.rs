//! The jobs, and their peers.

use super::agreement::{Agreement, Values};
use super::heritable::{self, Power};
use super::inputs::{Cohort, Input};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Program {
    Eigene,
    Plink,
    PcaOne,
    Ldak,
    Jamma,
    R,
    LimmaRust,
    Python,
}

impl Program {
    pub const PEERS: [Self; 7] =
        [Self::Plink, Self::PcaOne, Self::Ldak, Self::Jamma, Self::R, Self::LimmaRust, Self::Python];

    pub fn name(self) -> &'static str {
        match self {
            Self::Eigene => "eigene",
            Self::Plink => "PLINK 2",
            Self::PcaOne => "PCAone",
            Self::Ldak => "LDAK-KVIK",
            Self::Jamma => "JAMMA",
            Self::R => "R",
            Self::LimmaRust => "limma-rust",
            Self::Python => "scikit-learn",
        }
    }

    pub fn version_arguments(self) -> &'static [&'static str] {
        match self {
            Self::R => &[
                "-e",
                "v <- function(p) paste(p, packageVersion(p)); cat(R.version.string, v('limma'), v('edgeR'), v('data.table'), sep = ', ')",
            ],
            Self::Python => &[
                "-c",
                "import pyarrow, sklearn; print('scikit-learn', sklearn.__version__, 'pyarrow', pyarrow.__version__)",
            ],
            Self::PcaOne => &["--help"],
            Self::Ldak => &[],
            Self::Jamma => &["--no-telemetry", "--version"],
            _ => &["--version"],
        }
    }
}

pub struct Job {
    pub name: String,
    pub input: Input,
    pub ours: String,
    pub peer: Program,
    /// The peer's commands, whose times add up. A job with none is too large for a peer, and runs only when named.
    pub theirs: Vec<String>,
    pub agreement: Agreement,
    /// Untimed commands that come first.
    pub before: Vec<(Program, String)>,
    /// The threads, if the job sets them.
    pub threads: Option<usize>,
    /// The ratio that is aimed for.
    pub target: u32,
}

const LARGE: Cohort = Cohort {
    name: "large",
    samples: 20_000,
    variants: 100_000,
    missing: 0.01,
    rare: false,
    traits: 20,
    cases: 0.3,
    drift: 0.01,
};
const SMALL: Cohort = Cohort { name: "small", samples: 2500, ..LARGE };
const COMPLETE: Cohort = Cohort { name: "complete", missing: 0.0, ..LARGE };
const SHORT: Cohort = Cohort { name: "short", variants: 9091, ..LARGE };
const UNRELATED: Cohort = Cohort { name: "unrelated", samples: 10_000, variants: 50_000, drift: 0.0, ..LARGE };
const PLAIN: &str = "--model mixed --pcs 0 ";
/// PLINK's generator leaves many dosages missing in half of the variants, and PLINK tests those too.
const EVERY_DOSAGE: &str = "--min-quality 0 --max-variant-missing 1";
const PLINK: &str = "--threads {threads} --out peer";
const EIGENVALUES: Agreement =
    Agreement::Numbers(Values("ours/pca.eigenval", None, 0), Values("peer.eigenval", None, 0), 1e-3);

fn pca(name: &str, cohort: Cohort, [ours, theirs]: [&str; 2], target: u32) -> Job {
    let (stem, agreement) = (cohort.name, EIGENVALUES);
    let (ours, theirs) =
        (format!("pca {stem}.bed --out ours {ours}"), vec![format!("--bfile {stem} {theirs} {PLINK}")]);
    Job {
        name: format!("pca --as-is, {name}"),
        input: Input::Cohort(cohort),
        ours,
        peer: Program::Plink,
        theirs,
        agreement,
        before: Vec::new(),
        threads: None,
        target,
    }
}

fn scan(name: &str, cohort: Cohort, traits: usize, covariates: usize, target: u32) -> Job {
    let list = |letter: &str, count: usize, joint: &str| {
        (1..=count).map(|i| format!("{letter}{i}")).collect::<Vec<_>>().join(joint)
    };
    let (stem, responses) = (cohort.name, if traits == 0 { "ill".into() } else { list("y", traits, ",") });
    let agreement = match traits {
        0 => Agreement::Numbers(
            Values("ours/ill.tsv", Some(8), 4),
            Values("peer.ill.glm.logistic.hybrid", Some(2), 4),
            1e-2,
        ),
        _ => Agreement::Numbers(Values("ours/y1.tsv", Some(8), 4), Values("peer.y1.glm.linear", Some(2), 4), 1e-3),
    };
    // Columns are named so that β is the peer's fifth. It then writes less than we do.
    let glm = format!(
        "--pheno {stem}.tsv --pheno-name {responses} --covar-name {} --glm omit-ref hide-covar cols=chrom,pos,beta,se,p {PLINK}",
        list("c", covariates, ",")
    );
    let ours = format!(
        "gwas {stem}.bed cbind({responses})~{} --samples {stem}.tsv --pcs 0 --out ours",
        list("c", covariates, "+")
    );
    Job {
        name: format!("gwas, {name}"),
        input: Input::Cohort(cohort),
        ours,
        peer: Program::Plink,
        theirs: vec![format!("--bfile {stem} {glm}")],
        agreement,
        before: Vec::new(),
        threads: None,
        target,
    }
}

fn de(name: &str, input: Input, peer: Program, target: u32) -> Job {
    let Input::Matrix { name: stem, counts, .. } = input else { unreachable!("de is given a matrix") };
    let theirs = match peer {
        Program::LimmaRust => {
            format!("--exprs {stem}.tsv --design {stem}.design --delimiter tab --coef groupb --out peer.csv")
        }
        _ => format!("{{scripts}}/de.R {stem} {}", if counts { "counts" } else { "log" }),
    };
    let t = Values("peer.csv", Some(0), if peer == Program::LimmaRust { 4 } else { 3 });
    let agreement = Agreement::Numbers(Values("ours/b_vs_a.tsv", Some(0), 5), t, 1e-4);
    Job {
        name: format!("de, {name}"),
        input,
        ours: format!("de {stem}.tsv ~batch+group --samples {stem}.sheet --out ours"),
        peer,
        theirs: vec![theirs],
        agreement,
        before: Vec::new(),
        threads: None,
        target,
    }
}

fn lm(name: &str, input: Input, target: u32) -> Job {
    let Input::Table { name: stem, .. } = input else { unreachable!("lm is given a table") };
    let agreement = Agreement::Numbers(Values("eigene.out", Some(0), 1), Values("peer.csv", Some(0), 1), 1e-3);
    Job {
        name: format!("lm, {name}"),
        input,
        ours: format!("lm {stem}.csv y~."),
        peer: Program::R,
        theirs: vec![format!("{{scripts}}/lm.R {stem}.csv")],
        agreement,
        before: Vec::new(),
        threads: None,
        target,
    }
}

/// Each program places the cohort on its own PCs of half of it.
fn projection() -> Job {
    let fit = "--keep small.half --mac 1 --freq counts --pca 10 allele-wts meanimpute vcols=chrom,ref,alt --out model";
    let score = "--read-freq model.acount --score model.eigenvec.allele 2 5 header-read no-mean-imputation variance-standardize cols=scoresums --score-col-nums 6-15";
    Job {
        name: "also: project, 2,500 × 100,000".into(),
        ours: "project model small.bed --no-correction --out ours".into(),
        before: vec![
            (Program::Eigene, "pca small.bed --as-is --keep small.half --out model".into()),
            (Program::Plink, format!("--bfile small {fit}")),
        ],
        agreement: Agreement::Ratios(Values("ours/scores.tsv", Some(0), 1), Values("peer.sscore", Some(0), 1), 1e-3),
        ..pca("", SMALL, ["", score], 2)
    }
}

/// The measures of samples and variants, the relatives, and the PCs that ancestry is judged by.
fn checks() -> Job {
    let steps = [
        "--missing --freq --het --hardy --indep-pairwise 500kb 0.2",
        "--extract peer.prune.in --make-king-table --king-table-filter 0.0884 --pca 10 approx",
    ];
    Job {
        name: "qc, 20,000 × 100,000".into(),
        ours: "qc large.bed --out ours".into(),
        theirs: steps.map(|step| format!("--bfile large {step} {PLINK}")).to_vec(),
        agreement: Agreement::Numbers(Values("ours/samples.tsv", Some(0), 3), Values("peer.het", Some(1), 5), 1e-3),
        ..pca("", LARGE, ["", ""], 5)
    }
}

/// A scan of this many traits, or with none of the case/control one. A `share` of the variants are causal.
fn mixed(name: &str, cohort: Cohort, share: f64, traits: usize, options: &str, target: u32) -> Job {
    let stem = cohort.name;
    let sheets = heritable::stem(cohort, share);
    let list = |letter: &str, count: usize, joint: &str| {
        Vec::from_iter((1..=count).map(|i| format!("{letter}{i}"))).join(joint)
    };
    let (responses, phenotypes) = match traits {
        0 => ("ill".into(), format!("--pheno {sheets}.ill")),
        1 => ("y1".into(), format!("--pheno {sheets}.pheno --mpheno 1")),
        _ => (list("y", traits, ","), format!("--pheno {sheets}.pheno --mpheno ALL")),
    };
    let inputs = format!("--bfile {stem} {phenotypes} --covar {sheets}.covar --max-threads {{threads}}");
    let power = Power {
        ours: if traits == 0 { "ours/ill.tsv" } else { "ours/y1.tsv" },
        theirs: if traits > 1 { "peer.step2.pheno1.assoc" } else { "peer.step2.assoc" },
        share,
    };
    Job {
        name: format!("mixed model, {name}"),
        input: Input::Heritable(cohort, share),
        ours: format!(
            "gwas {stem}.bed cbind({responses})~{} --samples {sheets}.tsv {options}--out ours",
            list("c", 11, "+")
        ),
        peer: Program::Ldak,
        theirs: vec![
            format!("--kvik-step1 peer {inputs}{}", if traits == 0 { " --binary YES" } else { "" }),
            format!("--kvik-step2 peer {inputs}"),
        ],
        agreement: Agreement::Power(power),
        before: Vec::new(),
        threads: None,
        target,
    }
}

/// The peer leaves no chromosome out, which is less work, so only the rows are compared.
fn mice() -> Job {
    let steps = ["-gk 1 -o kinship", "-k output/kinship.cXX.npy -lmm 1 -o peer"];
    Job {
        name: "mixed model, default steps, 1,410 mice × 10,300".into(),
        input: Input::Mice,
        ours: "gwas mice.bed phenotype~1 --out ours".into(),
        peer: Program::Jamma,
        theirs: steps.map(|step| format!("--no-telemetry -bfile mice {step}")).to_vec(),
        agreement: Agreement::Lines("ours/phenotype.tsv", "output/peer.assoc.txt", 0.1),
        before: Vec::new(),
        threads: None,
        target: 5,
    }
}

const fn matrix(name: &'static str, genes: usize, samples: usize, counts: bool) -> Input {
    Input::Matrix { name, genes, samples, counts, missing: 0.0 }
}

impl Job {
    /// The same job with a word of our command and of the peer's replaced.
    fn with(mut self, ours: [&str; 2], theirs: [&str; 2]) -> Self {
        self.ours = self.ours.replacen(ours[0], ours[1], 1);
        self.theirs.iter_mut().for_each(|line| *line = line.replacen(theirs[0], theirs[1], 1));
        self
    }
}

pub fn all() -> Vec<Job> {
    let (exact, approximate) = (["--as-is", "--pca 10 meanimpute"], ["--as-is", "--pca 10 approx"]);
    let steps = [
        "--bfile small --maf 0.01 --geno 0.1 --mind 0.1 --make-bed --threads {threads} --out filtered",
        "--bfile filtered --indep-pairwise 500kb 0.2 --threads {threads} --out peer",
        "--bfile filtered --king-cutoff 0.0884 --threads {threads} --out peer",
        "--bfile filtered --extract peer.prune.in --keep peer.king.cutoff.in.id --freq counts --pca 10 allele-wts meanimpute vcols=chrom,ref,alt --threads {threads} --out peer",
        "--bfile filtered --read-freq peer.acount --score peer.eigenvec.allele 2 5 header-read no-mean-imputation variance-standardize --score-col-nums 6-15 --threads {threads} --out peer",
    ];
    let pcaone = vec!["-b large -k 10 -m {gigabytes} -n {threads} -o peer".into()];
    let dosages = Cohort { name: "imputed", variants: 20_000, missing: 0.0, ..LARGE };
    let deep = Cohort { name: "deep", samples: 200, variants: 2_000_000, ..SMALL };
    let logs = matrix("logs", 20_000, 1000, false);
    let (few_logs, few_counts) = (matrix("few_logs", 20_000, 24, false), matrix("few_counts", 20_000, 24, true));
    let biobank = Cohort { name: "biobank", samples: 500_000, traits: 1, ..LARGE };
    let alone =
        |name: &str, job: Job| Job { name: format!("biobank, 500,000 × 100,000: {name}"), theirs: Vec::new(), ..job };
    let named = |name: &str, job: Job| Job { name: name.into(), ..job };
    vec![
        Job {
            peer: Program::PcaOne,
            theirs: pcaone,
            agreement: Agreement::Ratios(Values("ours/pca.eigenval", None, 0), Values("peer.eigvals", None, 0), 1e-2),
            ..pca("20,000 × 100,000", LARGE, approximate, 15)
        },
        pca("20,000 × 100,000", LARGE, approximate, 15),
        pca("2,500 × 100,000", SMALL, exact, 10),
        Job {
            agreement: Agreement::Lines("ours/relatedness.grm.id", "peer.rel.id", 0.01),
            ..pca("--relatedness, 2,500 × 100,000", SMALL, ["--as-is --relatedness", "--make-rel meanimpute bin4"], 2)
        },
        Job {
            name: "pca, default steps, 2,500 × 100,000".into(),
            theirs: steps.map(String::from).to_vec(),
            agreement: Agreement::Ratios(Values("ours/pca.eigenval", None, 0), Values("peer.eigenval", None, 0), 0.15),
            ..pca("", SMALL, ["-k 10", ""], 8)
        },
        Job {
            name: "pruning, 20,000 × 100,000".into(),
            // Many sets are valid, so the check is that PLINK finds nothing more to prune in ours.
            agreement: Agreement::After(
                "--bfile large --extract ours/variants.tsv --indep-pairwise 500kb 0.2 --out peer",
                &Agreement::Lines("ours/variants.tsv", "peer.prune.in", 1e-3),
            ),
            ..pca("", LARGE, ["--as-is --prune-only", "--indep-pairwise 500kb 0.2"], 2)
        },
        checks(),
        scan("1 trait, 1% missing, 20,000 × 100,000", LARGE, 1, 11, 50),
        scan(
            "1 trait, 1% missing, 5,000 × 200,000",
            Cohort { name: "long", samples: 5000, variants: 200_000, ..LARGE },
            1,
            11,
            50,
        ),
        scan("1 trait, none missing", COMPLETE, 1, 11, 5),
        scan("20 traits, 1% missing", LARGE, 20, 11, 15),
        scan("20 traits, none missing", COMPLETE, 20, 11, 3),
        scan("case/control, 20,000 × 9,091", SHORT, 0, 11, 15),
        Job {
            input: Input::Exported(SMALL, "vcf bgz"),
            ..pca("from .vcf.gz, 2,500 × 100,000", SMALL, exact, 4)
                .with([".bed", ".vcf.gz"], ["--bfile small", "--vcf small.vcf.gz"])
        },
        Job {
            input: Input::Dosages(dosages, None),
            ..scan("PGEN dosages, 20,000 × 20,000", dosages, 1, 11, 10)
                .with([".bed", &format!(".pgen {EVERY_DOSAGE}")], ["--bfile", "--pfile"])
        },
        Job {
            input: Input::Dosages(dosages, Some("bgen-1.3 bits=8 ref-first")),
            ..scan("BGEN dosages, 20,000 × 20,000", dosages, 1, 11, 6).with(
                [".bed", &format!(".bgen {EVERY_DOSAGE}")],
                ["--bfile imputed", "--bgen imputed.bgen ref-first --sample imputed.sample"],
            )
        },
        mixed("1% causal, 10,000 × 50,000", UNRELATED, 0.01, 1, PLAIN, 10),
        mixed("0.1% causal", UNRELATED, 0.001, 1, PLAIN, 10),
        mixed("10% causal", UNRELATED, 0.1, 1, PLAIN, 10),
        mixed("default steps, 1% causal", UNRELATED, 0.01, 1, "", 5),
        mixed("default steps, case/control", UNRELATED, 0.01, 0, "", 5),
        mixed("default steps, 20 traits", UNRELATED, 0.01, 20, "", 10),
        mice(),
        de("counts, 20,000 × 1,000", matrix("counts", 20_000, 1000, true), Program::R, 10),
        de("counts, 20,000 × 24", few_counts, Program::R, 10),
        de("log values, 20,000 × 1,000", logs, Program::LimmaRust, 2),
        de("log values, 20,000 × 1,000", logs, Program::R, 4),
        de("log values, 20,000 × 24", few_logs, Program::LimmaRust, 2),
        Job {
            name: "pca, matrix, 20,000 × 1,000".into(),
            ours: "pca logs.tsv --out ours".into(),
            theirs: vec!["{scripts}/pca.py logs.tsv".into()],
            agreement: Agreement::Numbers(Values("ours/pca.eigenval", None, 0), Values("peer.eigenval", None, 0), 0.01),
            ..de("", logs, Program::Python, 4)
        },
        lm("2,000,000 rows, 45 columns", Input::Table { name: "tall", rows: 2_000_000, levels: [20, 12, 10] }, 5),
        lm("24 rows", Input::Table { name: "tiny", rows: 24, levels: [2, 3, 2] }, 15),
        named(
            "also: pca, rare variants, 2,500 × 100,000",
            pca("", Cohort { name: "rare", rare: true, ..SMALL }, ["--as-is", "--mac 1 --pca 10 meanimpute"], 2),
        ),
        named("also: pca, 10% missing", pca("", Cohort { name: "sparse", missing: 0.1, ..SMALL }, exact, 2)),
        named("also: pca, 30% missing", pca("", Cohort { name: "sparser", missing: 0.3, ..SMALL }, exact, 2)),
        named("also: pca, 40 PCs", pca("", SMALL, ["--as-is -k 40", "--pca 40 meanimpute"], 2)),
        named(
            "also: pca, --keep on half",
            pca("", SMALL, ["--as-is --keep small.half", "--keep small.half --pca 10 meanimpute"], 2),
        ),
        named("also: pca, 200 × 2,000,000", pca("", deep, ["--as-is", "--mac 1 --pca 10 meanimpute"], 2)),
        named(
            "also: the same, with PLINK writing loadings too",
            pca("", deep, ["--as-is", "--mac 1 --freq counts --pca 10 allele-wts meanimpute"], 2),
        ),
        named(
            "also: pca, 200,000 × 5,000",
            pca("", Cohort { name: "broad", samples: 200_000, variants: 5000, ..SMALL }, approximate, 2),
        ),
        named("also: gwas, 40 covariates, 20,000 × 9,091", scan("", SHORT, 1, 40, 2)),
        named(
            "also: gwas, 30% missing, 2,500 × 100,000",
            scan("", Cohort { name: "sparser", missing: 0.3, ..SMALL }, 1, 11, 2)
                .with(["--out", "--max-variant-missing 1 --out"], ["", ""]),
        ),
        named(
            "also: gwas, case/control, rare variants, 2,500 × 20,000",
            // We use Firth's estimate at more of these variants than PLINK does, so only the rows are compared.
            Job {
                agreement: Agreement::Lines("ours/ill.tsv", "peer.ill.glm.logistic.hybrid", 0.0),
                ..scan("", Cohort { name: "rarer", rare: true, variants: 20_000, ..SMALL }, 0, 11, 2)
                    .with(["--out", "--mac 1 --out"], ["", ""])
            },
        ),
        named(
            "also: gwas, 1% cases, rare variants, 20,000 × 4,000",
            Job {
                agreement: Agreement::Lines("ours/ill.tsv", "peer.ill.glm.logistic.hybrid", 0.0),
                ..scan("", Cohort { name: "few_cases", rare: true, variants: 4000, cases: 0.01, ..LARGE }, 0, 11, 2)
                    .with(["--out", "--mac 1 --out"], ["", ""])
            },
        ),
        named(
            "also: gwas, 1,000 traits with their own missing values, 2,500 × 1,000",
            scan("", Cohort { name: "traits", variants: 1000, traits: 1000, ..SMALL }, 1000, 11, 2),
        ),
        named(
            "also: lm, a factor of 200 levels, 200,000 rows",
            lm("", Input::Table { name: "levels", rows: 200_000, levels: [200, 3, 2] }, 2),
        ),
        named("also: de, 850,000 × 24", de("", matrix("probes", 850_000, 24, false), Program::LimmaRust, 2)),
        named(
            "also: de, half missing, 8,000 × 100",
            de(
                "",
                Input::Matrix { name: "proteins", genes: 8000, samples: 100, counts: false, missing: 0.5 },
                Program::R,
                2,
            ),
        ),
        Job {
            agreement: Agreement::Numbers(Values("ours/b_vs_a.tsv", Some(0), 5), Values("peer.csv", Some(0), 3), 1e-2),
            ..named(
                "also: de, --block, 20,000 × 24",
                de("", few_logs, Program::R, 2).with(["--out", "--block donor --out"], [" log", " block"]),
            )
        },
        projection(),
        Job {
            agreement: Agreement::Numbers(
                Values("ours/y1.tsv.gz", Some(8), 4),
                Values("peer.y1.glm.linear.zst", Some(2), 4),
                1e-3,
            ),
            ..named(
                "also: gwas, 20 traits, none missing, compressed output",
                scan("", COMPLETE, 20, 11, 2).with(["--out", "--bgzip --out"], ["--glm", "--glm zs"]),
            )
        },
        Job { threads: Some(1), ..named("also: pca, one thread, 2,500 × 100,000", pca("", SMALL, exact, 2)) },
        Job { threads: Some(1), ..named("also: gwas, one thread, none missing", scan("", COMPLETE, 1, 11, 2)) },
        alone("pca --as-is", pca("", biobank, approximate, 0)),
        alone("pca --as-is --memory 1G", pca("", biobank, ["--as-is --memory 1G", ""], 0)),
        alone("gwas", scan("", biobank, 1, 11, 0)),
        alone("gwas --memory 1G", scan("", biobank, 1, 11, 0).with(["--out", "--memory 1G --out"], ["", ""])),
        alone("null model", mixed("", biobank, 0.01, 1, "--model mixed --pcs 0 --null-only ", 0)),
        alone("pca, default steps", pca("", biobank, ["-k 10", ""], 0)),
    ]
}
