#include "daemon/resolver/runtimes/hotspot/explain/relocations.h"

#include "daemon/resolver/runtimes/hotspot/explain/idioms.h"

/* The tables of the largest nmethods take a few hundred KiB. */
#define MAX_TABLE_BYTES (4 * MIB)
#define DATA_PREFIX_TAG 15
#define FIRST_JDK_WITH_5_TYPE_BITS 19

struct relocation_fields {
	struct vm_field header_size, content_begin, content_offset, data_end, oops_offset;
};

static void *find_fields(struct vm *vm)
{
	struct relocation_fields fields = {
		.header_size = vm_structs_field(vm->tables, "CodeBlob::_header_size"),
		.content_begin = vm_structs_field(vm->tables, "CodeBlob::_content_begin"),
		.content_offset = vm_structs_field(vm->tables, "CodeBlob::_content_offset"),
		.data_end = vm_structs_field(vm->tables, "CodeBlob::_data_end"),
		.oops_offset = vm_structs_field(vm->tables, "nmethod::_oops_offset"),
	};
	const char *feature = "the constants, calls and polls that relocations mark in compiled code";
	if (!fields.content_begin.width && !fields.content_offset.width)
		vm_warn_lacking(vm, feature, "CodeBlob::_content_offset");
	else if (!fields.header_size.width && !vm->layout.nmethod.mutable_data.width)
		vm_warn_lacking(vm, feature, "CodeBlob::_header_size");
	else if (!fields.data_end.width && !vm->layout.nmethod.relocation_size.width)
		vm_warn_lacking(vm, feature, "CodeBlob::_relocation_size");
	return xcopy(&fields, sizeof(fields));
}

/* A relocInfo has 16 bits: from the top, a type, a format and the distance from the previous one. A prefix carries
 * data for the next relocInfo, either in itself or in a counted run of halfwords after it. */
int relocations_parse(struct cursor input, unsigned major_version, int64_t offset, relocation_vec *ret)
{
	unsigned type_shift = major_version >= FIRST_JDK_WITH_5_TYPE_BITS ? 11 : 12;
	struct relocation_format format = idioms_relocation_format(major_version);
	unsigned offset_bits = type_shift - format.format_bits;
	unsigned datalen_tag = 1U << (type_shift - 1);
	for (uint16_t info; cursor_read(&input, &info) == 0;) {
		unsigned type = info >> type_shift;
		if (type == DATA_PREFIX_TAG) {
			if (info & datalen_tag && cursor_skip(&input, (info & (datalen_tag - 1)) * sizeof(info)) < 0)
				return -EBADMSG;
			continue;
		}
		offset += (int64_t)(info & ((1U << offset_bits) - 1)) * format.offset_unit;
		if (type >= RELOCATION_OOP && type <= RELOCATION_METADATA)
			vec_add(ret, { offset, type });
	}
	return 0;
}

/* The relocations follow the header up to JDK 24, and start the mutable data in JDK 25. */
static struct span find_relocations(const struct hot_nmethod *nmethod, const struct relocation_fields *fields)
{
	const struct blob *blob = nmethod->blob;
	const __typeof__(nmethod->vm->layout.nmethod) *layout = &nmethod->vm->layout.nmethod;
	uint64_t begin = blob_field(blob, layout->mutable_data);
	if (!begin && fields->header_size.width)
		begin = blob->address + blob_field(blob, fields->header_size);
	if (layout->relocation_size.width)
		return (struct span){ begin, begin + blob_field(blob, layout->relocation_size) };
	/* JDK 11 to 21 do not export _relocation_begin and _relocation_end, which come next after _data_end. */
	struct vm_field begin_field = fields->data_end, end_field = fields->data_end;
	begin_field.place += sizeof(uint64_t);
	end_field.place += 2 * sizeof(uint64_t);
	if (blob_field(blob, begin_field) != begin)
		return (struct span){ 0 };
	return (struct span){ begin, blob_field(blob, end_field) };
}

/* The oops come first in the data that follows the code, and in JDK 25 they are all of it. */
static struct span find_oops(const struct hot_nmethod *nmethod, const struct relocation_fields *fields,
			     struct span metadata)
{
	const struct blob *blob = nmethod->blob;
	const struct vm_layout *layout = &nmethod->vm->layout;
	struct vm_field offset = fields->oops_offset.width ? fields->oops_offset : layout->blob.data_offset;
	return (struct span){ blob->address + blob_field(blob, offset),
			      layout->nmethod.mutable_data.width ? blob->end : metadata.begin };
}

/* Gives nothing if the span cannot be read. */
static struct cursor copy_table(const struct vm *vm, struct span span, byte_vec *buffer)
{
	uint64_t size = span.end - span.begin;
	if (size == 0 || size > MAX_TABLE_BYTES)
		return (struct cursor){ 0 };
	vec_reserve(buffer, size);
	return cursor_of(buffer->items, process_read(vm->process, span.begin, buffer->items, size) < 0 ? 0 : size);
}

static void parse_addresses(struct cursor table, u64_vec *ret)
{
	for (uint64_t address; cursor_read(&table, &address) == 0;)
		if (address)
			vec_add(ret, address);
	vec_sort(ret, compare_u64);
}

void relocations_read(const struct hot_nmethod *nmethod, struct relocations *ret)
{
	struct vm *vm = nmethod->vm;
	const struct blob *blob = nmethod->blob;
	const struct relocation_fields *fields = vm_part(vm, VM_PART_RELOCATIONS, find_fields, free);
	_cleanup_vec_ byte_vec buffer = { 0 };
	*ret = (struct relocations){ 0 };
	struct span metadata = blob_scope_spans(vm, blob).metadata;
	parse_addresses(copy_table(vm, metadata, &buffer), &ret->metadata);
	parse_addresses(copy_table(vm, find_oops(nmethod, fields, metadata), &buffer), &ret->oops);

	uint64_t content = fields->content_begin.width ? blob_field(blob, fields->content_begin)
						       : blob->address + blob_field(blob, fields->content_offset);
	if (content <= blob->address || content > blob->code_begin)
		return;
	ret->constants = (struct span){ content, blob->code_begin };
	struct cursor stream = copy_table(vm, find_relocations(nmethod, fields), &buffer);
	int r = relocations_parse(stream, vm->layout.major_version, (int64_t)(content - blob->code_begin), &ret->items);
	/* A relocation past the code shows that the stream was not understood. */
	int64_t last = ret->items.count > 0 ? ret->items.items[ret->items.count - 1].offset : 0;
	if (r < 0 || last > (int64_t)(blob->code_end - blob->code_begin))
		vec_free(&ret->items);
}

void relocations_clear(struct relocations *relocations)
{
	vec_free(&relocations->items);
	vec_free(&relocations->metadata);
	vec_free(&relocations->oops);
}

bool relocations_have(const struct relocations *relocations, int64_t offset, enum relocation_type type)
{
	const relocation_vec *items = &relocations->items;
	for (size_t i = vec_partition_point(items, it->offset < offset);
	     i < items->count && items->items[i].offset == offset; i++)
		if (items->items[i].type == type)
			return true;
	return false;
}

bool relocations_list_metadata(const struct relocations *relocations, uint64_t address)
{
	size_t index = vec_partition_point(&relocations->metadata, *it < address);
	return index < relocations->metadata.count && relocations->metadata.items[index] == address;
}
