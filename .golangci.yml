version: "2"

linters:
  default: standard
  enable: [depguard, errorlint, misspell, revive, unconvert, unparam]
  settings:
    misspell:
      locale: UK
      ignore-rules: [humanize, maximizing]
    revive:
      rules:
        - name: exported
          arguments: [disableStutteringCheck]
        - name: package-comments
    # The layers of docs/architecture.md. Tests may import anything.
    depguard:
      rules:
        base:
          files: ["**/cluster/*.go", "**/internal/kernel/*.go", "!$test"]
          deny:
            - {pkg: github.com/tonnage/tonnage, desc: the base imports nothing of ours}
        timeline:
          list-mode: lax
          files: ["**/internal/timeline/*.go", "!$test"]
          allow: [github.com/tonnage/tonnage/cluster]
          deny:
            - {pkg: github.com/tonnage/tonnage, desc: the timeline builds on cluster alone}
        models:
          list-mode: lax
          files: ["**/forecast/*.go", "**/workload/*.go", "**/driver/**/*.go", "!$test"]
          allow: [github.com/tonnage/tonnage/cluster, github.com/tonnage/tonnage/driver, github.com/tonnage/tonnage/internal]
          deny:
            - {pkg: github.com/tonnage/tonnage, desc: models and drivers build on cluster alone}
        executor:
          list-mode: lax
          files: ["**/apply/*.go", "!$test"]
          allow:
            - github.com/tonnage/tonnage/cluster
            - github.com/tonnage/tonnage/driver$
            - github.com/tonnage/tonnage/internal
            - github.com/tonnage/tonnage/snapshot
          deny:
            - {pkg: github.com/tonnage/tonnage, desc: the executor decides nothing and knows no kind of cluster}
        readers:
          list-mode: lax
          files: ["**/trace/*.go", "!$test"]
          allow:
            - github.com/tonnage/tonnage/cluster
            - github.com/tonnage/tonnage/internal
            - github.com/tonnage/tonnage/workload
          deny:
            - {pkg: github.com/tonnage/tonnage, desc: readers build on the plain types alone}
        deciders:
          files: ["**/admit/*.go", "**/place/*.go", "**/consolidate/*.go", "**/schedule/*.go", "**/plan/*.go", "!$test"]
          deny:
            - {pkg: github.com/tonnage/tonnage/sim, desc: a policy must also run outside the simulator}
        engine:
          files:
            - "**/admit/*.go"
            - "**/place/*.go"
            - "**/consolidate/*.go"
            - "**/schedule/*.go"
            - "**/plan/*.go"
            - "**/sim/*.go"
            - "!$test"
          deny:
            - {pkg: github.com/tonnage/tonnage/trace, desc: deciders and the simulator read no files}
            - {pkg: github.com/tonnage/tonnage/scenario, desc: deciders and the simulator read no files}
            - {pkg: github.com/tonnage/tonnage/internal/sweep, desc: deciders and the simulator read no files}
            - {pkg: github.com/tonnage/tonnage/driver, desc: deciders and the simulator touch no cluster}
            - {pkg: github.com/tonnage/tonnage/apply, desc: deciders and the simulator touch no cluster}
            - {pkg: github.com/tonnage/tonnage/internal/report, desc: deciders and the simulator print nothing}
        command:
          files: ["$all", "!**/cmd/**/*.go", "!**/internal/cli/*.go", "!$test"]
          deny:
            - {pkg: github.com/tonnage/tonnage/internal/cli, desc: only the command imports the command line}
            - {pkg: github.com/spf13/cobra, desc: flags belong in internal/cli}
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, gci]
  settings:
    gci:
      sections: [standard, default, localmodule]
