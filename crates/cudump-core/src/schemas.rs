//! Compares the schemas in `docs/schemas` with the types that the commands print.

use std::path::Path;
use std::{env, fs};

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;

use crate::json::{Document, FORMAT_VERSION};
use crate::{advise, check, diff, explain, extract, info, kernels, listings, patch, profile, prune, runs_on, size};

fn schema<T: JsonSchema + 'static>(command: &str) -> (&str, String) {
    let generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
    let mut schema = generator.into_root_schema_for::<Document<'static, T>>().to_value();
    schema["title"] = format!("cudump {command} --json").into();
    schema["properties"]["command"]["const"] = command.into();
    schema["properties"]["format_version"]["const"] = FORMAT_VERSION.into();
    (command, format!("{schema:#}\n"))
}

#[test]
fn are_those_of_the_types() {
    let schemas = [
        schema::<info::Info>("info"),
        schema::<runs_on::RunsOn>("runs-on"),
        schema::<size::Sizes>("size"),
        schema::<extract::Extraction>("extract"),
        schema::<prune::Pruning>("prune"),
        schema::<patch::Patching>("patch"),
        schema::<kernels::Kernels>("kernels"),
        schema::<listings::Listings>("sass"),
        schema::<advise::Advice>("advise"),
        schema::<check::Check>("check"),
        schema::<profile::Profile>("profile"),
        schema::<diff::Diff>("diff"),
        schema::<explain::Explanation>("explain"),
    ];
    for (command, schema) in schemas {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../docs/schemas/{command}.json"));
        if env::var_os("CUDUMP_WRITE_SCHEMAS").is_some() {
            fs::write(&path, &schema).unwrap();
        }
        let is_current = fs::read_to_string(&path).unwrap() == schema;
        assert!(is_current, "the schema of {command} has changed; docs/json.md tells how to write it again");
    }
}
