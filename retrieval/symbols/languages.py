"""The languages whose symbols can be read, each with a tree-sitter query for its definitions.

A pattern captures a definition under the name of its kind, and the definition's name as `@name`. `@owner` is a type
that a method names without being inside it. `@scope` is no symbol, but qualifies the names of those inside it.
`@wrapper` serves only a predicate.
"""

from dataclasses import dataclass
from pathlib import PurePosixPath


@dataclass(frozen=True)
class Language:
    module: str  # of its grammar
    suffixes: tuple[str, ...]
    query: str
    loader: str = "language"  # the module's function that returns the grammar


PYTHON = """
(function_definition name: (_) @name) @function
(class_definition name: (_) @name) @class
(module (expression_statement (assignment left: (identifier) @name) @variable))
"""

JAVASCRIPT_AND_TYPESCRIPT = """
(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(class_declaration name: (_) @name) @class
(method_definition name: (_) @name) @method
(variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression)]) @function
(variable_declarator name: (identifier) @name
  value: (call_expression function: (_) @wrapper (#match? @wrapper "(useCallback|memo|forwardRef)$"))) @function
(pair key: (property_identifier) @name value: [(arrow_function) (function_expression)]) @function
(assignment_expression left: (member_expression property: (_) @name) right: (function_expression)) @function
(program (lexical_declaration (variable_declarator name: (identifier) @name) @variable))
(export_statement (lexical_declaration (variable_declarator name: (identifier) @name) @variable))
"""

JAVASCRIPT = f"""{JAVASCRIPT_AND_TYPESCRIPT}
(field_definition property: (_) @name value: (arrow_function)) @method
"""

TYPESCRIPT = f"""{JAVASCRIPT_AND_TYPESCRIPT}
(public_field_definition name: (_) @name value: (arrow_function)) @method
(abstract_class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(type_alias_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @enum
(internal_module name: (_) @name) @scope
"""

GO = """
(function_declaration name: (_) @name) @function
(method_declaration receiver: (parameter_list (parameter_declaration type: (_) @owner)) name: (_) @name) @method
(type_spec name: (_) @name) @type
(type_alias name: (_) @name) @type
(source_file (const_declaration (const_spec name: (identifier) @name) @constant))
(source_file (var_declaration (var_spec name: (identifier) @name) @variable))
(source_file (var_declaration (var_spec_list (var_spec name: (identifier) @name) @variable)))
"""

RUST = """
(function_item name: (_) @name) @function
(struct_item name: (_) @name) @struct
(union_item name: (_) @name) @type
(enum_item name: (_) @name) @enum
(trait_item name: (_) @name) @trait
(type_item name: (_) @name) @type
(const_item name: (_) @name) @constant
(static_item name: (_) @name) @variable
(macro_definition name: (_) @name) @macro
(impl_item type: (_) @name) @scope
(mod_item name: (_) @name) @scope
"""

JAVA_AND_C_SHARP = """
(class_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @enum
(method_declaration name: (_) @name) @method
(constructor_declaration name: (_) @name) @method
"""

C_SHARP = f"""{JAVA_AND_C_SHARP}
(struct_declaration name: (_) @name) @struct
(property_declaration name: (_) @name) @property
(local_function_statement name: (_) @name) @function
(namespace_declaration name: (_) @name) @scope
"""

C = """
(function_definition declarator: (_) @name) @function
(struct_specifier name: (_) @name body: (_)) @struct
(union_specifier name: (_) @name body: (_)) @type
(enum_specifier name: (_) @name body: (_)) @enum
(type_definition declarator: (_) @name) @type
(preproc_function_def name: (_) @name) @macro
"""

CPP = f"""{C}
(class_specifier name: (_) @name body: (_)) @class
(namespace_definition name: (_) @name) @scope
"""

RUBY = """
(method name: (_) @name) @function
(singleton_method name: (_) @name) @method
(class name: (_) @name) @class
(module name: (_) @name) @module
"""

PHP = """
(function_definition name: (_) @name) @function
(method_declaration name: (_) @name) @method
(class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(trait_declaration name: (_) @name) @trait
(enum_declaration name: (_) @name) @enum
"""

KOTLIN = """
(function_declaration name: (_) @name) @function
(class_declaration name: (_) @name) @class
(object_declaration name: (_) @name) @class
"""

BASH = "(function_definition name: (_) @name) @function"

LANGUAGES = (
    Language("tree_sitter_python", (".py", ".pyi"), PYTHON),
    Language("tree_sitter_javascript", (".js", ".jsx", ".mjs", ".cjs"), JAVASCRIPT),
    Language("tree_sitter_typescript", (".ts", ".mts", ".cts"), TYPESCRIPT, loader="language_typescript"),
    Language("tree_sitter_typescript", (".tsx",), TYPESCRIPT, loader="language_tsx"),
    Language("tree_sitter_go", (".go",), GO),
    Language("tree_sitter_rust", (".rs",), RUST),
    Language("tree_sitter_java", (".java",), JAVA_AND_C_SHARP),
    Language("tree_sitter_c_sharp", (".cs",), C_SHARP),
    Language("tree_sitter_c", (".c",), C),
    # A .h file may be either, and the grammar of C++ reads nearly all C.
    Language("tree_sitter_cpp", (".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx"), CPP),
    Language("tree_sitter_ruby", (".rb", ".rake"), RUBY),
    Language("tree_sitter_php", (".php",), PHP, loader="language_php"),
    Language("tree_sitter_kotlin", (".kt", ".kts"), KOTLIN),
    Language("tree_sitter_bash", (".sh", ".bash"), BASH),
)
BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes}


def of(path: str) -> Language | None:
    return BY_SUFFIX.get(PurePosixPath(path).suffix.lower())
