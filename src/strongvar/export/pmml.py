"""A program as a PMML 4.4 document: derived fields, and a regression table on the margin that they end in."""

import re
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from strongvar.errors import InputError
from strongvar.export.pmml_expressions import DATA_TYPES, expression, guarded, lowered, needing_fields, spell
from strongvar.export.program import Program
from strongvar.export.spelling import spelled, stored, untranslated
from strongvar.formula import scalar
from strongvar.formula.scalar import Term

if TYPE_CHECKING:
    from strongvar.model import Head

_DECLARED = {"number": "double", "category": "string", "date": "string (ISO 8601)"}
_PATTERN = re.compile('(<Constant dataType="string">)([^<&]*)(?=<)')
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def to_pmml(program: Program, head: "Head | None") -> str:
    root = Element("PMML", xmlns="http://www.dmg.org/PMML-4_4", version="4.4")
    header = SubElement(root, "Header")
    SubElement(header, "Application", name="strongvar")
    SubElement(header, "Annotation").text = "\n".join(program.header(_DECLARED))
    program = _without_errors(program.rewritten(spelled)).rewritten(untranslated).rewritten(lowered).rewritten(guarded)

    # Inputs, outputs and derived fields share one set of names.
    taken = set(program.inputs)

    def free(name: str) -> str:
        while name in taken:
            name += "_"
        taken.add(name)
        return name

    shown = {name: free(name) for name in program.outputs}
    target = free("target")
    names = program.named([*program.outputs.values(), *(term for s in program.steps for term in needing_fields(s))])
    fields = {step: step.data.name if step.op == "column" else free(name) for step, name in names.items()}

    root.append(_dictionary(program, target, head))
    derived, written = SubElement(root, "TransformationDictionary"), dict[Term, Element]()
    for step in program.steps:
        if step.op != "column":
            written[step] = expression(step, [written[arg] for arg in step.args], program.types)
            if step in fields:
                kind = "number" if step.op == "pair" else program.types[step]  # An integer may have only 32 bits.
                _field(derived, "DerivedField", fields[step], kind).append(written[step])
        if step in fields:
            written[step] = Element("FieldRef", field=fields[step])

    model = SubElement(root, "RegressionModel")
    schema, outputs = SubElement(model, "MiningSchema"), SubElement(model, "Output")
    for column in program.columns:
        SubElement(schema, "MiningField", name=column.name)
    SubElement(schema, "MiningField", name=target, usageType="target")
    for name, step in program.outputs.items():
        field = _field(outputs, "OutputField", shown[name], program.types[step])
        field.set("feature", "transformedValue")
        field.append(written[step])
    regressed = [f"margin{suffix}" if head.classes else "value" for suffix in head.suffixes] if head else []
    _regress(model, head, [fields[program.outputs[name]] for name in regressed])
    return _text(root)


def _without_errors(program: Program) -> Program:
    """PMML cannot raise an error, so a row that a model refuses gets missing outputs."""
    faults = [(step.args[0], 1.0) for step in program.steps if step.op == "require"]
    if not faults:
        return program
    refused = scalar.case(faults, 0.0) > 0.0
    outputs = {name: scalar.case([(refused, Term("constant"))], step) for name, step in program.outputs.items()}
    return Program(program.columns, outputs).rewritten(lambda step: step.args[1] if step.op == "require" else step)


def _field(parent: Element, tag: str, name: str, kind: str) -> Element:
    optype = "continuous" if kind in ("number", "whole") else "categorical"
    return SubElement(parent, tag, name=name, optype=optype, dataType=DATA_TYPES[kind])


def _dictionary(program: Program, target: str, head: "Head | None") -> Element:
    dictionary = Element("DataDictionary")
    for column in program.columns:
        _field(dictionary, "DataField", column.name, "number" if stored(column).kind == "number" else "text")
    classes = head.classes if head else ()
    field = _field(dictionary, "DataField", target, "text" if classes else "number")
    for label in classes:
        SubElement(field, "Value", value=spell(label))
    return dictionary


def _regress(model: Element, head: "Head | None", margins: list[str]) -> None:
    """The model proper, for engines that read the target and not the named outputs. An encoder's is empty."""
    tables: list[tuple[dict[str, str], list[str]]] = [({}, margins)]
    if head and head.classes:
        categories = [{"targetCategory": spell(label)} for label in head.classes]
        if head.binary:
            tables = [(categories[head.event], margins), (categories[1 - head.event], [])]
        else:
            tables = [(category, [margin]) for category, margin in zip(categories, margins, strict=True)]
        model.attrib |= {"functionName": "classification", "normalizationMethod": head.link}
    else:
        model.set("functionName", "regression")
    for category, predictors in tables:
        table = SubElement(model, "RegressionTable", category, intercept="0")
        for name in predictors:
            SubElement(table, "NumericPredictor", name=name, coefficient="1")


def _text(root: Element) -> str:
    indent(root, " ")
    for row in root.iter("row"):
        row.text = row[0].tail = row[1].tail = None
    text = tostring(root, encoding="unicode").replace("\r", "&#13;")
    # Outside CDATA, pypmml keeps only what follows a constant's last "]".
    text = _PATTERN.sub(r"\1<![CDATA[\2]]>", text)
    if found := _NOT_XML.search(text):
        raise InputError(f"XML cannot hold the character {found[0]!r} that is in one of this model's names or levels")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'
