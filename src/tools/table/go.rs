//! Go. Its caches go by content, and so do not lie.

use crate::diagnostics::Format;
use crate::tools::entry::{Job, Recipe, Runtime, Tool, Unfit};

const fn compiles(name: &'static str, job: Job) -> Tool {
    Tool {
        variables: &["GOOS", "GOARCH", "CGO_ENABLED", "GOEXPERIMENT", "GOTOOLCHAIN"],
        narrowing: &["GOFLAGS"],
        ..Tool::new(name, job)
    }
}

#[rustfmt::skip]
pub const TOOLS: &[Tool] = &[
    Tool { files: &["go.mod", "go.sum", "go.work*", ".go-version"], ..Tool::new("go", Job::Other) },
    Tool {
        commands: &["gofmt", "gofumpt"],
        reads: &["**/*.go"],
        unfit: &[("-w", Unfit::Rewrites)],
        per_file: true,
        observable: true,
        checks: &[Recipe {
            fix: Some("gofmt -w"),
            // gofmt exits 0 whatever it lists.
            ..Recipe::new("go", "check-format", r#"files=$(gofmt -l ${HAN_FILES}) && echo "$files" && test -z "$files""#)
        }],
        ..Tool::new("gofmt", Job::Format)
    },
    Tool { unfit: &[("", Unfit::Rewrites)], ..Tool::new("go fmt", Job::Format) },
    Tool {
        files: &[".golangci.*"],
        runtime: Some(Runtime::Program("go")),
        opens_inputs: true,
        checks: &[Recipe {
            configured_by: &[".golangci."],
            // It refuses to run beside another of its kind.
            mutex: Some("golangci-lint"),
            ..Recipe::new("go", "lint", "golangci-lint run")
        }],
        ..compiles("golangci-lint", Job::Lint)
    },
    Tool {
        output: Some((Format::GoVet, "go-vet")),
        observable: true,
        opens_inputs: true,
        checks: &[Recipe::new("go", "lint", "go vet ./...")],
        ..compiles("go vet", Job::Lint)
    },
    Tool { commands: &["go build", "go run"], output: Some((Format::GoVet, "go-vet")), ..compiles("go build", Job::Build) },
    Tool {
        output: Some((Format::GoTest, "go-test")),
        // For a result from its own cache, it stats the files that the test had opened.
        observable: true,
        checks: &[Recipe::new("go", "test", "go test ./...")],
        ..compiles("go test", Job::Test)
    },
];
