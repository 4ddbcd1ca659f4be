//! The papers that a methods paragraph can cite.

/// Each as the text cites it, and in full.
const REFERENCES: [(&str, &str); 34] = [
    ("Benjamini and Hochberg 1995", "Benjamini Y, Hochberg Y (1995). J R Stat Soc B 57:289–300."),
    ("Benjamini and Yekutieli 2001", "Benjamini Y, Yekutieli D (2001). Ann Stat 29:1165–1188."),
    ("Bi et al. 2020", "Bi W, Fritsche LG, Mukherjee B, Kim S, Lee S (2020). Am J Hum Genet 107:222–233."),
    ("Bolstad et al. 2003", "Bolstad BM, Irizarry RA, Åstrand M, Speed TP (2003). Bioinformatics 19:185–193."),
    ("Border and Becker 2019", "Border R, Becker S (2019). BMC Bioinformatics 20:411."),
    ("Chen et al. 2016", "Chen Y, Lun ATL, Smyth GK (2016). F1000Research 5:1438."),
    ("Devlin and Roeder 1999", "Devlin B, Roeder K (1999). Biometrics 55:997–1004."),
    ("Firth 1993", "Firth D (1993). Biometrika 80:27–38."),
    ("Heinze and Schemper 2002", "Heinze G, Schemper M (2002). Stat Med 21:2409–2419."),
    ("Holm 1979", "Holm S (1979). Scand J Stat 6:65–70."),
    ("Jiang et al. 2016", "Jiang D, Zhong S, McPeek MS (2016). Am J Hum Genet 98:243–255."),
    ("Jolliffe 2002", "Jolliffe IT (2002). Principal Component Analysis, 2nd edition. Springer."),
    ("Kramer 1956", "Kramer CY (1956). Biometrics 12:307–310."),
    ("Law et al. 2014", "Law CW, Chen Y, Shi W, Smyth GK (2014). Genome Biol 15:R29."),
    ("Lee et al. 2010", "Lee S, Zou F, Wright FA (2010). Ann Stat 38:3605–3629."),
    ("Loh et al. 2015", "Loh PR, Tucker G, Bulik-Sullivan BK, et al. (2015). Nat Genet 47:284–290."),
    ("MacKinnon and White 1985", "MacKinnon JG, White H (1985). J Econom 29:305–325."),
    (
        "Manichaikul et al. 2010",
        "Manichaikul A, Mychaleckyj JC, Rich SS, Daly K, Sale M, Chen WM (2010). Bioinformatics 26:2867–2873.",
    ),
    ("McCarthy and Smyth 2009", "McCarthy DJ, Smyth GK (2009). Bioinformatics 25:765–771."),
    ("Patterson et al. 2006", "Patterson N, Price AL, Reich D (2006). PLoS Genet 2:e190."),
    ("Phipson et al. 2016", "Phipson B, Lee S, Majewski IJ, Alexander WS, Smyth GK (2016). Ann Appl Stat 10:946–963."),
    (
        "Price et al. 2006",
        "Price AL, Patterson NJ, Plenge RM, Weinblatt ME, Shadick NA, Reich D (2006). Nat Genet 38:904–909.",
    ),
    ("Privé et al. 2020", "Privé F, Luu K, Blum MGB, McGrath JJ, Vilhjálmsson BJ (2020). Bioinformatics 36:4449–4457."),
    ("Robinson and Oshlack 2010", "Robinson MD, Oshlack A (2010). Genome Biol 11:R25."),
    ("Searle et al. 1980", "Searle SR, Speed FM, Milliken GA (1980). Am Stat 34:216–221."),
    ("Skovgaard 1987", "Skovgaard IM (1987). J Appl Probab 24:875–887."),
    ("Smyth 2004", "Smyth GK (2004). Stat Appl Genet Mol Biol 3:3."),
    ("Smyth et al. 2005", "Smyth GK, Michaud J, Scott HS (2005). Bioinformatics 21:2067–2075."),
    ("Student 1908", "Student (1908). Biometrika 6:1–25."),
    (
        "Svishcheva et al. 2012",
        "Svishcheva GR, Axenovich TI, Belonogova NM, van Duijn CM, Aulchenko YS (2012). Nat Genet 44:1166–1170.",
    ),
    ("Welch 1947", "Welch BL (1947). Biometrika 34:28–35."),
    ("Wigginton et al. 2005", "Wigginton JE, Cutler DJ, Abecasis GR (2005). Am J Hum Genet 76:887–893."),
    ("Wilkinson and Rogers 1973", "Wilkinson GN, Rogers CE (1973). Appl Stat 22:392–399."),
    ("Yang et al. 2014", "Yang J, Zaitlen NA, Goddard ME, Visscher PM, Price AL (2014). Nat Genet 46:100–106."),
];

/// The full reference of each paper that `text` cites.
pub(super) fn cited_in(text: &str) -> Vec<&'static str> {
    REFERENCES.iter().filter(|(citation, _)| text.contains(citation)).map(|(_, full)| *full).collect()
}
