#!/usr/bin/env bash
# Builds the release into DIST. `make dist` runs it from the repository's root, and docs/deploy.md has its variables.
# Times and owners are fixed, so that a build can be repeated. Needs GNU tar, and dpkg-deb for Linux.
set -euo pipefail
umask 022
export LC_ALL=C TZ=UTC CGO_ENABLED=0
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct)}

dist=${DIST:-dist}
platforms=${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}
level=${COMPRESSION:-9}
read -r -a flags <<<"${BUILD_FLAGS--trimpath}"
version=${VERSION:-$(git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null || echo "0.0.0-g$(git describe --always --dirty)")}
version=${version#v}
[[ $version =~ ^[0-9][0-9A-Za-z.+-]*$ ]] || { echo "VERSION is \"$version\", and must look like 1.2.3 or 1.2.3-rc.1" >&2; exit 2; }

host=$(go env GOHOSTOS)/$(go env GOHOSTARCH)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
artifacts=()

binaries() { echo "$dist/build/${1/\//_}"; }

compile() {
  GOOS=${1%/*} GOARCH=${1#*/} go build -buildvcs=false "${flags[@]}" \
    -ldflags "-s -w -X github.com/serac-lakehouse/serac/services/internal/platform/release.stamp=$version" \
    -o "$(binaries "$1")/" ./services/*/cmd/*
}

# put MODE FILE... DIRECTORY
put() {
  mkdir -p "${@: -1}"
  install -m "$@"
}

manual() {
  put 644 docs/*.md "$1"
  put 644 docs/images/* "$1/images"
}

completion() {
  mkdir -p "$(dirname "$2")"
  "$(binaries "$host")/serac" completion "$1" >"$2"
}

archive() {
  local name=serac_${version}_${1/\//_}
  put 755 "$(binaries "$1")"/* "$stage/$name"
  put 644 LICENSE README.md "$stage/$name"
  manual "$stage/$name/docs"
  for shell in bash zsh fish; do completion $shell "$stage/$name/completions/serac.$shell"; done
  tar --create --directory "$stage" --format=ustar --sort=name --owner=0 --group=0 --numeric-owner \
    --mtime="@$SOURCE_DATE_EPOCH" "$name" | gzip --no-name "-$level" >"$dist/$name.tar.gz"
}

package() {
  local arch=${1#*/} root=$stage/deb_${1#*/} from=deploy/dist/debian
  put 755 "$(binaries "$1")"/* "$root/usr/bin"
  put 644 $from/serac.service "$root/usr/lib/systemd/system"
  put 640 $from/serac.yaml "$root/etc/serac"
  put 600 $from/serac.env "$root/etc/serac"
  manual "$root/usr/share/doc/serac"
  install -m 644 LICENSE "$root/usr/share/doc/serac/copyright"
  completion bash "$root/usr/share/bash-completion/completions/serac"
  completion zsh "$root/usr/share/zsh/vendor-completions/_serac"
  completion fish "$root/usr/share/fish/vendor_completions.d/serac.fish"

  local kibibytes
  kibibytes=$(find "$root" -type f -printf '%s\n' | awk '{total += int(($1 + 1023) / 1024)} END {print total}')
  put 755 $from/{postinst,prerm,postrm} "$root/DEBIAN"
  put 644 $from/conffiles "$root/DEBIAN"
  # Debian sorts 1.0.0~rc.1 before 1.0.0, and 1.0.0-rc.1 after it.
  sed -e "s/@VERSION@/$(tr - '~' <<<"$version")/" -e "s/@ARCH@/$arch/" -e "s/@SIZE@/$kibibytes/" $from/control >"$root/DEBIAN/control"
  find "$root" -exec touch --date="@$SOURCE_DATE_EPOCH" {} +
  dpkg-deb --root-owner-group -Zgzip "-z$level" --build "$root" "$dist/serac_${version}_$arch.deb" >/dev/null
}

compile "$host" # It writes the completions.
for platform in $platforms; do
  compile "$platform"
  archive "$platform" &
  artifacts+=("serac_${version}_${platform/\//_}.tar.gz")
  if [[ $platform == linux/* ]]; then
    package "$platform"
    artifacts+=("serac_${version}_${platform#*/}.deb")
  fi
  wait $!
done
(cd "$dist" && sha256sum "${artifacts[@]}" | tee SHA256SUMS)
