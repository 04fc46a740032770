/* The input is /etc/subuid. */
#include "tests/fuzz/fuzz.h"

#include <pwd.h>

#include "daemon/service/policy/accounts.h"

#define ALICE 1000

/* No name is looked up: a directory service must not be asked about millions of made-up ones. */
struct passwd *getpwnam(const char *name)
{
	static struct passwd alice = { .pw_uid = ALICE };
	return streq(name, "alice") ? &alice : NULL;
}

/* A uid counts towards itself, or towards an owner whom the file names. */
static void check_owner(struct accounts *accounts, uid_t uid, struct cursor file)
{
	const struct account *account = accounts_get(accounts, uid);
	char number[16];
	snprintf(number, sizeof(number), "%u", account->uid);
	bool is_named = memmem(file.at, file.left, number, strlen(number)) ||
			(account->uid == ALICE && memmem(file.at, file.left, "alice", strlen("alice")));
	bool is_stable = account == accounts_get(accounts, uid);
	assert(is_stable && (account->uid == uid || is_named));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uid_t uids[] = { 0, ALICE, 99999, 100000, 165535, 165536, UINT32_MAX - 1 };
	struct accounts *accounts = accounts_new();
	accounts_parse_subordinates(accounts, cursor_of(data, size));
	for (size_t i = 0; i < ARRAY_SIZE(uids); i++)
		check_owner(accounts, uids[i], cursor_of(data, size));
	accounts_free(accounts);
	return 0;
}
