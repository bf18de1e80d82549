# Makes FOLDER a checkout of COMMIT, or brings it up to date, and loses no work that is in it.
# TARGET is the branch that a change is meant for. BRANCH is the local one to make, or empty for none.
set -eu
mirror=$1 folder=$2 draft=$3 commit=$4 target=$5 branch=$6 url=$7 author=$8 email=$9

git() { command git -c core.hooksPath=/dev/null -c core.fsmonitor=false -c gc.auto=0 -c maintenance.auto=false "$@"; }

configure() {
  git config remote.origin.url "$url"
  git config user.name "$author"
  git config user.email "$email"
  # The repository's own .gitignore outranks this, and `git add -f` overrides both.
  mkdir -p .git/info
  grep -qsx '# Build litter' .git/info/exclude ||
    printf '%s\n' '' '# Build litter' __pycache__/ '*.py[co]' .pytest_cache/ .mypy_cache/ .ruff_cache/ .tox/ \
      .venv/ '*.egg-info/' .coverage node_modules/ .DS_Store >>.git/info/exclude
}

switch() {
  if [ -n "$branch" ]; then
    git checkout --quiet --no-overwrite-ignore -B "$branch" "$commit" --
  else
    git checkout --quiet --no-overwrite-ignore --detach "$commit" --
  fi
  git config nightcrew.target "$target"
}

keep() {
  if [ -n "$(git rev-list -1 "$1" --not --remotes --tags --branches='kept-*')" ]; then
    kept=kept-$(git rev-parse --short "$1")
    git branch --quiet "$kept" "$1"
    echo "Earlier work that could not be carried over is on the local branch $kept."
  fi
}

catches_up() {
  [ "$(git config nightcrew.target)" = "$target" ] || return 1
  [ "$(git rev-parse HEAD)" != "$commit" ] || return 0
  [ -n "$branch" ] && git merge --quiet --ff-only --no-autostash --no-overwrite-ignore "$commit" >/dev/null 2>&1
}

if [ -d "$folder/.git" ]; then
  cd "$folder"
  configure
  git fetch --quiet --prune --no-recurse-submodules "$mirror" '+refs/heads/*:refs/remotes/origin/*'
  git fetch --quiet --no-recurse-submodules "$mirror" '+refs/tags/*:refs/tags/*'
  if ! catches_up; then
    if [ -n "$(git status --porcelain --untracked-files=normal)" ]; then
      git add --all
      git update-ref --no-deref HEAD "$(git commit-tree -p HEAD -m 'Keep unfinished work' "$(git write-tree)")"
    fi
    keep HEAD
    if git show-ref --quiet --verify "refs/heads/$branch"; then keep "refs/heads/$branch"; fi
    switch
  fi
  if [ -n "$(git status --porcelain --untracked-files=normal; git rev-list -1 "$commit..HEAD")" ]; then
    echo "Earlier work is still in the folder, and a push would include it:"
    git log --oneline -10 "$commit..HEAD"
    git status --short --untracked-files=normal | head -n 20
  fi
else
  if [ -e "$folder" ] && ! rmdir "$folder" 2>/dev/null; then
    echo "$folder is in the workspace already, and is not a checkout. Move it away first."
    exit 1
  fi
  git clone --quiet --no-hardlinks --no-checkout "$mirror" "$draft"
  (cd "$draft" && configure && switch)
  mv "$draft" "$folder"
  cd "$folder"
fi
echo "The latest commits:"
git log --no-show-signature --format='%h %as %<(100,trunc)%s' -5 "$commit" -- | sed 's/ *$//'
