//! Parquet and Arrow files, with what pandas and R record beside the columns.

use std::io::Cursor;

use polars::prelude::{
    ArrowDataType, ArrowField, ArrowSchema, Column, DataFrame, IpcReader, ParquetReader, PolarsError, PolarsResult,
    SerReader, Series,
};
use polars_arrow::array::DictionaryArray;
use polars_arrow::io::ipc::read::{FileReader, read_file_metadata};
use polars_buffer::Buffer;
use polars_parquet::parquet::read::{BasicDecompressor, get_page_iterator};
use polars_parquet::read::FileMetadata;

use super::{Table, TableOptions};

/// What pandas calls an index that has no name.
const UNNAMED_INDEX: &str = "__index_level_0__";

/// The contents of a file.
pub(super) struct Columns {
    frame: DataFrame,
    /// The columns of types that cannot be read.
    unreadable: Vec<String>,
    /// pandas' description of the frame, as JSON.
    pandas: Option<String>,
    /// The columns that are factors, with their levels where those are text.
    factors: Vec<(String, Vec<String>)>,
}

/// polars keeps the order of its own `Enum`, and gives that of its `Categorical` no meaning.
fn is_factor(field: &ArrowField) -> bool {
    let is_from_polars = field.metadata.iter().flat_map(|metadata| metadata.keys()).any(|key| key.starts_with("_PL_"));
    matches!(field.dtype, ArrowDataType::Dictionary(..)) && !is_from_polars && is_readable(&field.dtype)
}

/// Whether polars can hold it. pandas' periods and intervals are types of its own.
fn is_readable(dtype: &ArrowDataType) -> bool {
    match dtype {
        ArrowDataType::Extension(_) => false,
        ArrowDataType::Dictionary(_, values, _) => is_readable(values) && !values.is_nested(),
        _ => true,
    }
}

/// The places of the columns that can be read, and the names of the others.
fn split_readable(schema: &ArrowSchema) -> (Vec<usize>, Vec<String>) {
    let places = (0..schema.len()).zip(schema.iter_values()).filter(|(_, field)| is_readable(&field.dtype));
    let others = schema.iter_values().filter(|field| !is_readable(&field.dtype));
    (places.map(|(place, _)| place).collect(), others.map(|field| field.name.to_string()).collect())
}

/// The first dictionary page of a column of text: each level after four bytes of length.
fn parquet_levels(file: &Buffer<u8>, metadata: &FileMetadata, column: &str) -> Option<Vec<String>> {
    let chunk = metadata.row_groups.first()?.columns_under_root_iter(column)?.next()?;
    let pages = get_page_iterator(chunk, Cursor::new(file.clone()), Vec::new(), usize::MAX).ok()?;
    let page = BasicDecompressor::new(pages, Vec::new()).read_dict_page().ok()??;
    let mut rest: &[u8] = &page.buffer;
    let mut levels = Vec::new();
    while let Some((length, tail)) = rest.split_first_chunk() {
        let (level, tail) = tail.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        levels.push(std::str::from_utf8(level).ok()?.trim().to_owned());
        rest = tail;
    }
    Some(levels)
}

fn arrow_levels(array: &dyn std::any::Any) -> Option<Vec<String>> {
    let values = (array.downcast_ref().map(DictionaryArray::<i8>::values))
        .or_else(|| array.downcast_ref().map(DictionaryArray::<i16>::values))
        .or_else(|| array.downcast_ref().map(DictionaryArray::<i32>::values))?;
    let levels = Series::from_arrow("".into(), values.clone()).ok()?;
    Some(levels.str().ok()?.iter().flatten().map(|level| level.trim().to_owned()).collect())
}

impl Columns {
    pub fn of_parquet(bytes: Vec<u8>) -> PolarsResult<Self> {
        let file = Buffer::from(bytes);
        let mut reader = ParquetReader::new(Cursor::new(&file[..]));
        let metadata = reader.get_metadata()?.clone();
        let pandas = metadata.key_value_metadata.iter().flatten().find(|entry| entry.key == "pandas");
        let mut factors = Vec::new();
        for field in reader.schema()?.iter_values().filter(|field| is_factor(field)) {
            factors.push((field.name.to_string(), parquet_levels(&file, &metadata, &field.name).unwrap_or_default()));
        }
        let (readable, unreadable) = split_readable(&*reader.schema()?);
        Ok(Self {
            frame: reader.with_projection(Some(readable)).finish()?,
            unreadable,
            pandas: pandas.and_then(|entry| entry.value.clone()),
            factors,
        })
    }

    pub fn of_arrow(bytes: Vec<u8>) -> PolarsResult<Self> {
        let metadata = read_file_metadata(&mut Cursor::new(&bytes))?;
        let pandas =
            metadata.custom_schema_metadata.as_ref().and_then(|entries| Some(entries.get("pandas")?.to_string()));
        let (places, names): (Vec<usize>, Vec<String>) = (metadata.schema.iter_values().enumerate())
            .filter(|(_, field)| is_factor(field))
            .map(|(place, field)| (place, field.name.to_string()))
            .unzip();
        let (readable, unreadable) = split_readable(&metadata.schema);
        let mut factors = Vec::new();
        if !places.is_empty()
            && let Some(batch) = FileReader::new(Cursor::new(&bytes), metadata, Some(places), None).next()
        {
            for (name, array) in names.into_iter().zip(batch?.arrays()) {
                factors.push((name, arrow_levels(array.as_any()).unwrap_or_default()));
            }
        }
        Ok(Self {
            frame: IpcReader::new(Cursor::new(bytes)).with_projection(Some(readable)).finish()?,
            unreadable,
            pandas,
            factors,
        })
    }

    /// pandas' index comes first, as it would in a text file.
    pub fn into_table(self, origin: &str, options: &TableOptions) -> Result<Table, PolarsError> {
        let pandas: serde_json::Value =
            self.pandas.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
        let index: Vec<&str> =
            pandas["index_columns"].as_array().into_iter().flatten().filter_map(|name| name.as_str()).collect();
        let rows = self.frame.height();
        let mut columns = self.frame.into_columns();
        // Being constant, such a column stops any model that uses it, and the message shows this text.
        columns.extend(
            self.unreadable.iter().map(|name| Column::new(name.into(), vec!["of a type that cannot be read"; rows])),
        );
        columns.sort_by_key(|column| !index.contains(&column.name().as_str()) && column.name() != UNNAMED_INDEX);
        if let Some(unnamed) = columns.iter_mut().find(|column| column.name() == UNNAMED_INDEX) {
            unnamed.rename("".into());
        }
        let mut table = Table::from_polars(origin, DataFrame::new_infer_height(columns)?, options);
        for (column, levels) in self.factors {
            table.declare_factor(&column, levels);
        }
        // Parquet keeps no mark of a categorical whose levels are numbers.
        let described = pandas["columns"].as_array().into_iter().flatten();
        for name in described
            .filter(|column| column["pandas_type"] == "categorical")
            .filter_map(|column| column["field_name"].as_str())
        {
            table.factors.entry(name.into()).or_default();
        }
        Ok(table)
    }
}
