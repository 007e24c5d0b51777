version: 2
project_name: taintctl

builds:
  - main: ./cmd/taintctl
    env: [CGO_ENABLED=0]
    flags: [-trimpath, -buildvcs=true]
    # The toolchain stamps the version from git.
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]

archives:
  - name_template: "taintctl_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]

checksum:
  name_template: checksums.txt

krews:
  - name: taintctl
    homepage: https://github.com/taintctl/taintctl
    url_template: "https://github.com/taintctl/taintctl/releases/download/{{ .Tag }}/{{ .ArtifactName }}"
    short_description: Change node taints without hurting a workload
    description: |
      Rolls out node taints, and runs node maintenance, from a plan. It says
      beforehand which pods will move and whether they fit elsewhere, evicts
      within disruption budgets, and rolls back when a gate fails.
    skip_upload: true

changelog:
  disable: true
