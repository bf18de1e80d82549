# Writes to PACK what FOLDER has that the repository lacks, and prints the target branch, the base and the tree.
# It works in a repository of its own, so the checkout stays as it is and its configuration is not obeyed.
set -eu
mirror=$1 folder=$2 pack=$PWD/$3

fail() { echo "$1"; exit 1; }

[ -d "$folder/.git" ] || fail "There is no checkout in $folder. Check the repository out first."
cd "$folder"
own=$(mktemp -d)
trap 'rm -rf "$own"' EXIT
git init --quiet --template= "$own"
export GIT_DIR="$own/.git" GIT_WORK_TREE="$PWD"

head=$(git --git-dir=.git rev-parse --verify HEAD)
target=$(git config --file .git/config nightcrew.target) || fail "$folder was not made by a checkout."
tip=$(git --git-dir="$mirror" rev-parse --quiet --verify "refs/heads/$target") ||
  fail "The branch $target is no longer in the repository. Check out another."

printf '%s\n' "$mirror/objects" "$PWD/.git/objects" >"$GIT_DIR/objects/info/alternates"
mkdir "$GIT_DIR/info"
[ ! -f .git/info/exclude ] || cp .git/info/exclude "$GIT_DIR/info/"
if [ -f .git/index ]; then cp .git/index "$GIT_DIR/"; else git read-tree "$head"; fi
# An old index makes git compare contents. By times and sizes, it could miss an edit within the second.
touch -d @1 "$GIT_DIR/index"

base=$(git merge-base "$head" "$tip") || fail "$folder has no history in common with the branch $target."
git -c core.fsmonitor=false add --all
tree=$(git write-tree)
commit=$(git -c user.name=snapshot -c user.email=snapshot commit-tree -p "$base" -m snapshot "$tree")
printf '%s\n' "$commit" "^$base" | git pack-objects --quiet --revs --stdout >"$pack"
printf '\n%s %s %s\n' "$target" "$base" "$tree"
