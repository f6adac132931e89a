# docs/reference/install.md says how to make a release.
version: 2
project_name: tonnage

builds:
  - main: ./cmd/tonnage
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    ldflags: ["-s -w -X github.com/tonnage/tonnage/internal/cli.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - CONTRIBUTING.md
      - docs/*.{md,png}
      - docs/*/*.md
      - examples/*.{yaml,csv,json,service}
      - examples/*/*
      - python/examples/*.py
      - internal/console/openapi.yaml

checksum:
  name_template: checksums.txt

# The archives are published by hand.
release:
  disable: true
