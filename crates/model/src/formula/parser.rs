//! Text to syntax tree, with R's precedence: `^`, then a sign, `:`, `* /` and `+ -`.

use super::expression::{Argument, Expression, Kind, Operator, is_name_part};
use crate::cursor::Cursor;
use crate::error::Error;

/// The operators that associate to the left, loosest first.
const LEVELS: [&[(char, Operator)]; 3] = [
    &[('+', Operator::Plus), ('-', Operator::Minus)],
    &[('*', Operator::Times), ('/', Operator::Over)],
    &[(':', Operator::Colon)],
];

/// The two sides of a formula.
pub(super) fn parse(text: &str) -> Result<(Option<Expression>, Expression), Error> {
    let cursor = &mut Cursor::new(text);
    let response = if cursor.rest().starts_with('~') { None } else { Some(chain(cursor, 0)?) };
    if !cursor.eat('~') {
        return Err(if text.contains('~') {
            unexpected(cursor)
        } else {
            cursor.error("a formula needs a `~`, as in `y ~ group`")
        });
    }
    let predictors = chain(cursor, 0)?;
    if cursor.rest().is_empty() { Ok((response, predictors)) } else { Err(unexpected(cursor)) }
}

fn unexpected(cursor: &Cursor) -> Error {
    cursor.error(match cursor.rest().chars().next() {
        None => "the formula ends too early".into(),
        Some('|') => "random effects such as (1 | donor) are not supported".into(),
        Some('"' | '\'') => "names with spaces or signs go in back quotes, as in `my column`".into(),
        Some(c) if is_name_part(c) => {
            "expected an operator; names with spaces or a leading digit go in back quotes".into()
        }
        Some(c) => format!("unexpected `{c}`"),
    })
}

fn chain(cursor: &mut Cursor, level: usize) -> Result<Expression, Error> {
    let Some(operators) = LEVELS.get(level) else { return signed(cursor) };
    let first = chain(cursor, level + 1)?;
    let mut rest = Vec::new();
    while let Some(&(_, operator)) = operators.iter().find(|(symbol, _)| cursor.eat(*symbol)) {
        rest.push((operator, chain(cursor, level + 1)?));
    }
    Ok(if rest.is_empty() {
        first
    } else {
        Expression { span: first.span.start..cursor.end, kind: Kind::Chain(first.into(), rest) }
    })
}

fn signed(cursor: &mut Cursor) -> Result<Expression, Error> {
    cursor.enter()?;
    let start = cursor.position;
    let kind = if cursor.eat('-') {
        Kind::Negated(signed(cursor)?.into())
    } else if cursor.eat('+') {
        signed(cursor)?.kind
    } else {
        let base = Expression { kind: atom(cursor)?, span: start..cursor.end };
        if cursor.eat('^') { Kind::Chain(base.into(), vec![(Operator::Power, signed(cursor)?)]) } else { base.kind }
    };
    cursor.leave();
    Ok(Expression { kind, span: start..cursor.end })
}

fn atom(cursor: &mut Cursor) -> Result<Kind, Error> {
    if cursor.eat('(') {
        let inner = chain(cursor, 0)?;
        close(cursor)?;
        return Ok(Kind::Parenthesized(inner.into()));
    } else if let Some(name) = cursor.back_quoted()? {
        return Ok(Kind::Name(name.into()));
    } else if let Some(value) = cursor.number() {
        return Ok(Kind::Number(value));
    } else if !cursor.rest().starts_with(is_name_part) {
        return Err(unexpected(cursor));
    }
    Ok(match cursor.take_while(is_name_part) {
        "." => Kind::Dot,
        "TRUE" => Kind::Logical(true),
        "FALSE" => Kind::Logical(false),
        function if cursor.eat('(') => Kind::Call { function: function.into(), arguments: arguments(cursor)? },
        name => Kind::Name(name.into()),
    })
}

fn arguments(cursor: &mut Cursor) -> Result<Vec<Argument>, Error> {
    let mut arguments = Vec::new();
    loop {
        let mut argument = Argument { name: None, value: chain(cursor, 0)? };
        if let Some(name) = argument.value.name().filter(|_| cursor.eat('=')) {
            argument = Argument { name: Some(name.into()), value: chain(cursor, 0)? };
            // R's users write `raw = T`, and no named argument takes a column.
            if let Some(short @ ("T" | "F")) = argument.value.name() {
                argument.value.kind = Kind::Logical(short == "T");
            }
        }
        arguments.push(argument);
        if !cursor.eat(',') {
            return close(cursor).map(|()| arguments);
        }
    }
}

fn close(cursor: &mut Cursor) -> Result<(), Error> {
    match (cursor.eat(')'), cursor.rest().is_empty()) {
        (true, _) => Ok(()),
        (false, true) => Err(cursor.error("a `)` is missing")),
        (false, false) => Err(unexpected(cursor)),
    }
}
