#include "daemon/service/policy/accounts.h"

#include <fcntl.h>
#include <pwd.h>

#include "common/bounds.h"
#include "common/cursor.h"
#include "common/map.h"
#include "common/os/io.h"
#include "common/quantity.h"

struct subordinate_range {
	uid_t owner;
	uint64_t first, count;
};

struct accounts {
	VEC(struct subordinate_range) ranges;
	account_vec all;
	struct map by_uid;
};

struct accounts *accounts_new(void)
{
	return xcalloc(1, sizeof(struct accounts));
}

void accounts_free(struct accounts *accounts)
{
	if (!accounts)
		return;
	vec_foreach(account, &accounts->all)
		free(*account);
	vec_free(&accounts->all);
	vec_free(&accounts->ranges);
	map_clear(&accounts->by_uid);
	free(accounts);
}

int accounts_find_uid(const char *name, uid_t *ret)
{
	uint64_t number;
	if (quantity_parse_count(name, &number) == 0 && number < UINT32_MAX) {
		*ret = (uid_t)number;
		return 0;
	}
	const struct passwd *user = getpwnam(name);
	if (!user)
		return -ENOENT;
	*ret = user->pw_uid;
	return 0;
}

void accounts_read_subordinates(struct accounts *accounts, const char *path)
{
	_cleanup_vec_ byte_vec text = { 0 };
	io_read_file(AT_FDCWD, path, MAX_PROC_FILE_BYTES, &text);
	accounts_parse_subordinates(accounts, cursor_of(text.items, text.count));
}

void accounts_parse_subordinates(struct accounts *accounts, struct cursor input)
{
	accounts->ranges.count = 0;
	struct cursor line, field;
	while (cursor_field(&input, '\n', &line)) {
		struct subordinate_range range;
		if (cursor_until(&line, ':', &field) < 0 || cursor_decimal(&line, &range.first) < 0 ||
		    !cursor_accept(&line, ":") || cursor_decimal(&line, &range.count) < 0)
			continue;
		_cleanup_free_ char *name = cursor_dup(field);
		if (accounts_find_uid(name, &range.owner) == 0)
			vec_add(&accounts->ranges, range);
	}
}

const account_vec *accounts_all(const struct accounts *accounts)
{
	return &accounts->all;
}

struct account *accounts_get(struct accounts *accounts, uid_t uid)
{
	vec_foreach(range, &accounts->ranges) {
		if (uid >= range->first && uid - range->first < range->count) {
			uid = range->owner;
			break;
		}
	}
	struct account *account = map_get_pointer(&accounts->by_uid, uid, 0);
	if (!account) {
		account = xcalloc(1, sizeof(*account));
		account->uid = uid;
		account->allowed_disk_bytes = UINT64_MAX;
		vec_add(&accounts->all, account);
		map_put_pointer(&accounts->by_uid, uid, 0, account);
	}
	return account;
}
