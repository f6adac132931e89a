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
          files: ["**/forecast/*.go", "**/workload/*.go", "**/driver/**/*.go", "!**/driver/simulated/*.go", "!$test"]
          allow: [github.com/tonnage/tonnage/cluster, github.com/tonnage/tonnage/driver, github.com/tonnage/tonnage/internal]
          deny:
            - {pkg: github.com/tonnage/tonnage, desc: models and the drivers of real clusters build on cluster alone}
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
          files: ["**/admit/**", "**/place/**", "**/consolidate/**", "**/schedule/**", "**/plan/**", "!$test"]
          deny:
            - {pkg: github.com/tonnage/tonnage/sim, desc: a policy must also run outside the simulator}
        placement:
          files: ["**/place/*.go", "!$test"]
          deny:
            - {pkg: github.com/tonnage/tonnage/admit, desc: what the two share is in internal/booking}
        engine:
          files:
            - "**/admit/**"
            - "**/place/**"
            - "**/internal/booking/*.go"
            - "**/consolidate/**"
            - "**/schedule/**"
            - "**/plan/**"
            - "**/sim/**"
            - "!**/driver/**"
            - "!$test"
          deny:
            - {pkg: github.com/tonnage/tonnage/trace, desc: deciders and the simulator read no files}
            - {pkg: github.com/tonnage/tonnage/scenario, desc: deciders and the simulator read no files}
            - {pkg: github.com/tonnage/tonnage/internal/sweep, desc: deciders and the simulator read no files}
            - {pkg: github.com/tonnage/tonnage/driver, desc: deciders and the simulator touch no cluster}
            - {pkg: github.com/tonnage/tonnage/apply, desc: deciders and the simulator touch no cluster}
            - {pkg: github.com/tonnage/tonnage/internal/live, desc: deciders and the simulator touch no cluster}
            - {pkg: github.com/tonnage/tonnage/internal/app, desc: "use cases call deciders and the simulator, never the reverse"}
            - {pkg: github.com/tonnage/tonnage/internal/report, desc: deciders and the simulator print nothing}
        use-cases:
          files: ["**/internal/app/**", "!$test"]
          deny:
            - {pkg: github.com/spf13, desc: a use case knows no flags}
            - {pkg: net/http, desc: a use case knows no HTTP}
            - {pkg: golang.org/x/term, desc: a use case knows no terminal}
            - {pkg: os/signal, desc: a use case is stopped through its context}
        clients:
          files: ["$all", "!**/driver/**", "!**/internal/testkit/**", "!**/internal/live/watch/*.go", "!**/bench/*.go", "!$test"]
          deny:
            - {pkg: github.com/digitalocean/go-libvirt, desc: only a driver links a cluster's client library}
            - {pkg: libvirt.org, desc: only a driver links a cluster's client library}
            - {pkg: github.com/prometheus, desc: only a driver links a cluster's client library}
            - {pkg: github.com/vmware, desc: only a driver links a cluster's client library}
            - {pkg: k8s.io, desc: only a driver links a cluster's client library}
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
