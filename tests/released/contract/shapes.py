"""Describes JSON by its fields and their types, whatever their values."""

# The keys of these objects are data, not fields.
TALLIES = ("operations", "unknown_records")


def fields_of(value, path="$"):
    """A null or an empty list says only that the field is there."""
    yield path
    if isinstance(value, dict):
        yield f"{path} is an object"
        if not path.endswith(TALLIES):
            for name, member in value.items():
                yield from fields_of(member, f"{path}.{name}")
    elif isinstance(value, list):
        yield f"{path} is a list"
        for item in value:
            yield from fields_of(item, f"{path}[]")
    elif isinstance(value, bool):
        yield f"{path} is a boolean"
    elif isinstance(value, int | float):
        yield f"{path} is a number"
    elif isinstance(value, str):
        yield f"{path} is a string"


def parameter_facts(name, schema):
    """`schema` is the JSON schema of one parameter."""
    yield f"takes {name}"
    types = schema.get("type", [])
    for kind in [types] if isinstance(types, str) else types:
        yield f"takes {name} as {kind}"
    for choice in schema.get("enum", ()):
        yield f"takes {name}={choice}"
    if "default" in schema:
        yield f"takes {name}, by default {schema['default']}"


def object_facts(schema):
    yield f"requires only {sorted(schema.get('required', []))}"
    for name, parameter in schema.get("properties", {}).items():
        yield from parameter_facts(name, parameter)
