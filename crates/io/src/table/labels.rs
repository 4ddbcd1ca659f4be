//! A column of text, with each distinct cell held once.

use foldhash::HashMap;

/// The distinct cells of a column and, for each row, the place of its cell among them.
#[derive(Default)]
pub(super) struct Labels {
    pub distinct: Vec<String>,
    pub codes: Vec<u32>,
    places: HashMap<String, u32>,
}

impl Labels {
    fn code_of(&mut self, cell: &str) -> u32 {
        if let Some(&code) = self.places.get(cell) {
            return code;
        }
        let code = self.distinct.len() as u32;
        self.distinct.push(cell.into());
        self.places.insert(cell.into(), code);
        code
    }

    /// Adds a row.
    pub fn push(&mut self, cell: &str) {
        let code = self.code_of(cell);
        self.codes.push(code);
    }

    /// Adds the rows of a later part.
    pub fn append(&mut self, later: &Self) {
        let codes: Vec<u32> = later.distinct.iter().map(|cell| self.code_of(cell)).collect();
        self.codes.extend(later.codes.iter().map(|&code| codes[code as usize]));
    }

    /// The first row that has the distinct cell at this place.
    pub fn first_row(&self, place: usize) -> usize {
        self.codes.iter().position(|&code| code as usize == place).unwrap_or(0)
    }
}
