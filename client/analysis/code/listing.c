#include "client/analysis/code/listing.h"

#include "client/analysis/code/boundaries.h"

#define DATA_BYTES_PER_LINE 8

/* The bytes of one line of a listing: an instruction, or a short run of data. */
struct piece {
	uint32_t offset, length;
	bool is_data;
	const struct sampled_address *sampled; /* or NULL */
};

typedef VEC(struct piece) piece_vec;

/* A window of cold code begins and ends with parts of instructions, which are no data. */
static void trim_window(piece_vec *pieces)
{
	while (pieces->count > 0 && pieces->items[pieces->count - 1].is_data &&
	       !pieces->items[pieces->count - 1].sampled)
		pieces->count--;
	size_t first = 0;
	while (first < pieces->count && pieces->items[first].is_data && !pieces->items[first].sampled)
		first++;
	vec_remove(pieces, 0, first);
}

static uint32_t data_bytes_per_line(const struct profile_code *code)
{
	return code->isa->instruction_bytes ?: DATA_BYTES_PER_LINE;
}

static void cut_into_pieces(const struct summary *summary, uint32_t code_index, piece_vec *pieces)
{
	const struct profile_code *code = profile_code(summary->profile, code_index);
	struct region whole = regions_whole(summary, code_index);
	const struct sampled_address *sampled = summary->sampled_addresses.items + whole.first_address,
				     *sampled_end = sampled + whole.address_count;
	_cleanup_free_ uint8_t *lengths = boundaries_find(code, sampled, whole.address_count);

	for (uint32_t offset = 0, size = (uint32_t)MIN(code->size, code->bytes.left); offset < size;) {
		struct piece piece = { offset, lengths[offset], lengths[offset] == 0, NULL };
		if (sampled < sampled_end && sampled->offset == offset)
			piece.sampled = sampled++;
		uint32_t limit = MIN(sampled < sampled_end ? sampled->offset : size, size);
		while (piece.is_data && piece.length < data_bytes_per_line(code) && offset + piece.length < limit &&
		       lengths[offset + piece.length] == 0)
			piece.length++;
		vec_add(pieces, piece);
		offset += piece.length;
	}
	if (code->whole)
		trim_window(pieces);
}

static char *format_data(const struct profile_code *code, struct cursor bytes)
{
	uint32_t word;
	if (code->isa->instruction_bytes == sizeof(word) && cursor_peek(bytes, 0, &word) == 0)
		return xasprintf(".word  0x%08" PRIx32, word);
	char text[16 + 5 * DATA_BYTES_PER_LINE] = ".byte  ";
	size_t length = strlen(text);
	for (uint8_t byte; cursor_read(&bytes, &byte) == 0;)
		length +=
			(size_t)snprintf(text + length, sizeof(text) - length, "0x%02x%s", byte, bytes.left ? "," : "");
	return xstrdup(text);
}

/* Whether an address is in a code, or in the rest of the function that it was cut from. */
static bool is_in_function(const struct profile_code *code, uint64_t address)
{
	uint64_t offset = address - code->address;
	if (code->whole && code->whole->method == code->method)
		return offset + profile_code_window_start(code) < code->whole->size;
	return offset < code->size;
}

static char *describe_operand(const struct profile *profile, const struct profile_code *code,
			      const struct decoded *decoded, const char **ret_name)
{
	uint64_t address = decoded->target ? decoded->target : decoded->reference;
	int64_t offset = (int64_t)(address - code->address);
	if (address == 0)
		return NULL;
	bool is_inside = is_in_function(code, address);
	*ret_name = is_inside ? profile_method(profile, code->method) : profile_code_target_name(profile, code, offset);
	if (is_inside)
		return xasprintf("%s+0x%" PRIx64, *ret_name, (uint64_t)offset + code->entry_distance);
	if (*ret_name)
		return xstrdup(*ret_name);
	/* Constants have no symbols. Their address is given as the file states it, which is how objdump shows it. */
	if (!decoded->is_pc_relative)
		return NULL;
	if (code->path)
		return xasprintf("%s+0x%" PRIx64, base_name(profile_string(profile, code->path)),
				 code->file_address + (uint64_t)offset);
	return xasprintf("0x%" PRIx64, address);
}

/* Adds a part to an instruction's operand text. A value, "= 0.5", continues the name before it. */
static void append_part(struct instruction *instruction, const char *part)
{
	if (!part)
		return;
	_cleanup_free_ char *before = instruction->operand;
	bool is_value = starts_with(part, "= ");
	if (before)
		instruction->operand = xasprintf("%s%s%s", before, is_value ? " " : ", ", part);
	else
		instruction->operand = xstrdup(is_value ? part + strlen("= ") : part);
}

static struct instruction format_piece(const struct summary *summary, const struct profile_code *code,
				       const struct piece *piece)
{
	struct instruction instruction = { .address = code->address + piece->offset,
					   .bytes = cursor_of(code->bytes.at + piece->offset, piece->length) };
	instruction.frame = profile_code_frame(code, piece->offset);
	instruction.annotation = profile_code_annotation(summary->profile, code, piece->offset);

	struct decoded decoded;
	char text[256];
	struct cursor onward = cursor_of(instruction.bytes.at, code->bytes.left - piece->offset);
	int r = piece->is_data ? -EBADMSG : code->isa->decode(onward, instruction.address, &decoded);
	if (r >= 0)
		r = code->isa->format(instruction.bytes, instruction.address, summary->view->syntax, text,
				      sizeof(text));
	if (r < 0) {
		instruction.bytes.left = MIN(instruction.bytes.left, DATA_BYTES_PER_LINE);
		instruction.is_data = true;
		instruction.text = format_data(code, instruction.bytes);
		instruction.operand = piece->sampled ? xstrdup("an instruction that hotasm cannot decode") : NULL;
		return instruction;
	}
	instruction.text = xstrdup(text);
	if (decoded.flow == FLOW_BRANCH || decoded.flow == FLOW_JUMP)
		instruction.target = decoded.target;
	_cleanup_free_ char *note = profile_code_operand_note(summary->profile, code, piece->offset);
	/* A runtime's note on a jump says where it leads, and replaces the bare offset. "to Sum.java:12" is only a
	 * place. */
	instruction.is_side_exit = instruction.target && note && !starts_with(note, "to ");
	if (!note || !instruction.target || !is_in_function(code, instruction.target))
		instruction.operand = describe_operand(summary->profile, code, &decoded, &instruction.name);
	append_part(&instruction, note);
	instruction.is_call = decoded.flow == FLOW_CALL;
	instruction.call_target = instruction.is_call ? decoded.target : 0;
	return instruction;
}

static bool is_context(const struct profile_code *code, const struct piece *piece)
{
	/* In a fragment only sampled addresses are known to begin instructions. Its undecoded bytes are most likely
	 * instructions too, so showing them as .byte lines would tell a reader nothing. */
	return !piece->sampled && !(piece->is_data && code->layout == HOTASM__CODE__LAYOUT__FRAGMENT);
}

void listing_make_without_call_costs(const struct summary *summary, const struct region *region, struct listing *ret)
{
	const struct profile_code *code = profile_code(summary->profile, region->code);
	_cleanup_vec_ piece_vec pieces = { 0 };
	cut_into_pieces(summary, region->code, &pieces);
	size_t first = vec_partition_point(&pieces, it->offset < region->start);
	size_t end = vec_partition_point(&pieces, it->offset < region->end);
	for (uint64_t n = summary->view->context_lines;
	     n > 0 && first > 0 && is_context(code, &pieces.items[first - 1]); n--)
		first--;
	for (uint64_t n = summary->view->context_lines;
	     n > 0 && end < pieces.count && is_context(code, &pieces.items[end]); n--)
		end++;

	size_t sampled_count = 0;
	for (size_t i = first; i < end; i++)
		sampled_count += pieces.items[i].sampled != NULL;
	*ret = (struct listing){ code, .totals = xcalloc(sampled_count, sizeof(*ret->totals)) };
	struct totals *totals = ret->totals;
	for (size_t i = first; i < end; i++) {
		const struct piece *piece = &pieces.items[i];
		if (!piece->sampled && region->is_sparse)
			continue;
		struct instruction *instruction = vec_add(&ret->instructions, format_piece(summary, code, piece));
		if (piece->sampled) {
			summary_add_address(totals, summary, piece->sampled);
			instruction->totals = totals++;
		}
	}
}

struct call_cost listing_call_cost(const struct listing *listing, const struct instruction *call,
				   const struct summary *summary, uint32_t code_index)
{
	const struct profile *profile = summary->profile;
	const struct profile_code *code = profile_code(profile, code_index);
	const struct call_cost unknown = { 0 };
	if (!call->is_call)
		return unknown;
	uint32_t end = (uint32_t)(call->address - listing->code->address + call->bytes.left);
	const struct totals *below = callees_below(&summary->callees, code_index, end);
	if (below)
		return (struct call_cost){ below };
	uint64_t target = call->call_target - listing->code->address + code->address;
	const struct profile_code *callee = callees_code_at(&summary->callees, profile, code, target);
	if (!callee || !call->call_target)
		return unknown;
	/* A stub's own share would be taken for that of the function behind it. */
	if (call->name && (ends_with(call->name, "@plt") || ends_with(call->name, "$plt")))
		return unknown;
	/* JIT code of another process, or of another time, can have had the same address. */
	if (!code->path && !(call->name && streq(call->name, profile_method(profile, callee->method))))
		return unknown;
	return (struct call_cost){ totals_table_find(&summary->methods, callee->origin, callee->method), true };
}

char *call_cost_text(bool is_callees_self, const char *amount)
{
	return is_callees_self ? xasprintf("self %s from all callers", amount)
			       : xasprintf("total %s from this call", amount);
}

void listing_make(const struct summary *summary, const struct region *region, struct listing *ret)
{
	listing_make_without_call_costs(summary, region, ret);
	vec_foreach(instruction, &ret->instructions) {
		struct call_cost cost = listing_call_cost(ret, instruction, summary, region->code);
		if (!cost.totals)
			continue;
		_cleanup_free_ char *percent =
			xasprintf("%.2f%%", 100 * totals_share(cost.totals, &summary->total, summary->main_event));
		_cleanup_free_ char *text = call_cost_text(cost.is_callees_self, percent);
		append_part(instruction, text);
	}
}

void listing_clear(struct listing *listing)
{
	vec_foreach(instruction, &listing->instructions) {
		free(instruction->text);
		free(instruction->operand);
	}
	vec_free(&listing->instructions);
	free(take_ptr(listing->totals));
}

ssize_t listing_find(const struct listing *listing, uint64_t address)
{
	size_t index = vec_partition_point(&listing->instructions, it->address < address);
	return index < listing->instructions.count && listing->instructions.items[index].address == address
		       ? (ssize_t)index
		       : -1;
}

char *instruction_comment(const struct instruction *instruction)
{
	const char *annotation = instruction->annotation, *operand = instruction->operand;
	return xasprintf("%s%s%s", annotation ? annotation : "", annotation && operand ? "; " : "",
			 operand ? operand : "");
}
