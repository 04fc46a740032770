#include "elf/lines/signature.h"

#include <dwarf.h>

/* A damaged file may have a cycle of references, and any number of parameters. */
#define MAX_LINKS 16
#define MAX_CHILDREN 64
/* The rest of a longer name, which has many template arguments, is left out. */
#define MAX_TYPE_NAME_BYTES 256

static bool follow(Dwarf_Die *die, unsigned name, Dwarf_Die *ret)
{
	Dwarf_Attribute link;
	return dwarf_attr(die, name, &link) && die_follow(&link, ret);
}

static bool is_cplusplus(Dwarf_Die *die)
{
	Dwarf_Die unit;
	uint64_t language = dwarf_diecu(die, &unit, NULL, NULL) ? die_number(&unit, DW_AT_language, 0) : 0;
	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

bool signature_find_declaration(Dwarf_Die *function, Dwarf_Die *ret)
{
	Dwarf_Die die = *function;
	for (int i = 0; i < MAX_LINKS; i++) {
		if (dwarf_hasattr(&die, DW_AT_linkage_name) || dwarf_hasattr(&die, DW_AT_MIPS_linkage_name))
			return false;
		if (follow(&die, DW_AT_abstract_origin, &die) || follow(&die, DW_AT_specification, &die))
			continue;
		*ret = die;
		/* An external function with no linkage name has C linkage, and so no overloads. */
		return is_cplusplus(&die) && !dwarf_hasattr(&die, DW_AT_external);
	}
	return false;
}

/* What a DIE adds to the type that it refers to, or NULL if it is a type of its own. */
static const char *modifier_of(Dwarf_Die *type)
{
	switch (dwarf_tag(type)) {
	case DW_TAG_typedef:
	case DW_TAG_restrict_type:
		return "";
	case DW_TAG_const_type:
		return " const";
	case DW_TAG_volatile_type:
		return " volatile";
	case DW_TAG_pointer_type:
		return "*";
	case DW_TAG_reference_type:
		return "&";
	case DW_TAG_rvalue_reference_type:
		return "&&";
	case DW_TAG_array_type:
		return "[]";
	default:
		return NULL;
	}
}

/* A parameter's type, taken apart. */
struct type {
	const char *name;                 /* NULL if it has none */
	uint64_t line;                    /* where it is declared */
	const char *modifiers[MAX_LINKS]; /* outermost first */
	size_t modifier_count;
};

static struct type read_type(Dwarf_Die *parameter)
{
	struct type type = { "void" };
	const char *alias = NULL;
	Dwarf_Die die = *parameter;
	for (int i = 0; i < MAX_LINKS && follow(&die, DW_AT_type, &die); i++) {
		/* With -fdebug-types-section, a declaration stands for the definition in a type unit. */
		follow(&die, DW_AT_signature, &die);
		const char *modifier = modifier_of(&die), *name = die_string(&die, DW_AT_name);
		if (!modifier) {
			type.name = name ? name : alias;
			type.line = die_number(&die, DW_AT_decl_line, 0);
			break;
		}
		alias = name;
		/* A qualifier of the parameter itself is no part of a signature. */
		if (modifier[0] && (type.modifier_count > 0 || modifier[0] != ' '))
			type.modifiers[type.modifier_count++] = modifier;
	}
	return type;
}

static const char *usual_spelling(const char *name)
{
	static const char *const spellings[][2] = {
		{ "short int", "short" },
		{ "long int", "long" },
		{ "long long int", "long long" },
		{ "short unsigned int", "unsigned short" },
		{ "long unsigned int", "unsigned long" },
		{ "long long unsigned int", "unsigned long long" },
		{ "__int128 unsigned", "unsigned __int128" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		if (streq(name, spellings[i][0]))
			return spellings[i][1];
	return name;
}

static void print_type(const struct type *type, FILE *out)
{
	fprintf(out, "%.*s", MAX_TYPE_NAME_BYTES, type->name ? usual_spelling(type->name) : "{unnamed}");
	for (size_t i = type->modifier_count; i-- > 0;)
		fputs(type->modifiers[i], out);
}

/* `self` is the type of `this`. */
static void print_class(const struct type *self, FILE *out)
{
	if (self->modifier_count > 1)
		fputs(self->modifiers[1], out);
	if (self->name && self->name[0] != '<')
		fprintf(out, " (%.*s)", (int)MIN(strcspn(self->name, "<"), MAX_TYPE_NAME_BYTES), self->name);
	else if (self->line)
		fprintf(out, " (line %" PRIu64 ")", self->line);
}

/* Returns whether there are any, counting `this`. */
static bool print_parameters(Dwarf_Die *declaration, FILE *out)
{
	struct type self = { 0 };
	size_t count = 0;
	Dwarf_Die child;
	fputc('(', out);
	int r = dwarf_child(declaration, &child);
	for (int i = 0; r == 0 && i < MAX_CHILDREN; i++, r = dwarf_siblingof(&child, &child)) {
		if (dwarf_tag(&child) != DW_TAG_formal_parameter)
			continue;
		struct type type = read_type(&child);
		if (!dwarf_hasattr(&child, DW_AT_artificial)) {
			fputs(count++ ? ", " : "", out);
			print_type(&type, out);
		} else if (self.modifier_count == 0) {
			self = type;
		}
	}
	fputc(')', out);
	print_class(&self, out);
	return count > 0 || self.modifier_count > 0;
}

char *signature_of(Dwarf_Die *function)
{
	Dwarf_Die declaration;
	if (!signature_find_declaration(function, &declaration))
		return NULL;
	_cleanup_free_ char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	if (!out)
		return NULL;
	bool has_parameters = print_parameters(&declaration, out);
	fclose(out);
	/* -g1 describes neither parameters nor results, so "()" would be a guess. */
	return has_parameters || dwarf_hasattr(&declaration, DW_AT_type) ? take_ptr(text) : NULL;
}
