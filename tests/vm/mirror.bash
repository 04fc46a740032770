# What the scripts share that fetch a guest's kernel and root from the machine's own Debian mirror.

KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg

fail() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# apt_source SUITE: a line for a sources.list.
apt_source() {
	local mirror
	# shellcheck disable=SC2016 # a field of apt's
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
	[[ -n $mirror ]] || fail 'apt knows no Debian mirror. Add one to its sources, and run "apt-get update".'
	echo "deb [signed-by=$KEYRING target=Packages] $mirror $1 main"
}

# cached NAME FUNCTION: prints the path of a directory in the cache. If that is missing, the function must make it as
# "result" in the current directory.
cached() {
	local path=${XDG_CACHE_HOME:-$HOME/.cache}/hotasm/$1
	if [[ ! -d $path ]]; then
		mkdir -p "${path%/*}"
		scratch=$(mktemp -d "${path%/*}/partial.XXXXXX")
		trap 'rm -rf "$scratch"' EXIT
		cd "$scratch" || exit
		"$2" >&2
		mv -T result "$path" || [[ -d $path ]]
	fi
	echo "$path"
}
