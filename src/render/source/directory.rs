//! A plain folder of manifests.

use super::files::{read_bytes, too_large};
use super::{Block, CONFIG_FILE, DirectoryOptions, Request, unsupported};
use crate::util::diagnostic::{Location, Result};
use crate::util::glob::Glob;
use crate::yaml::{self, Document, MAX_STREAM_BYTES};

const SKIP_MARKER: &str = "+argocd:skip-file-rendering";

pub fn render(request: &Request<'_>, block: &Block<DirectoryOptions>) -> Result<Vec<Document>> {
    let (tree, options) = (&request.tree, &block.options);
    let [include, exclude] = [&options.include, &options.exclude].map(|glob| {
        glob.as_deref()
            .filter(|glob| !glob.is_empty())
            .map(Glob::new)
    });
    let (mut documents, mut total) = (Vec::new(), 0);
    for path in tree.walk(&tree.dir, options.recurse.0)? {
        let relative = path
            .strip_prefix(&tree.dir)
            .unwrap_or(&path)
            .to_string_lossy();
        let extension = relative
            .rsplit_once('.')
            .map_or("", |(_, extension)| extension);
        let may_be_manifest = options.disable_extension_filter.0
            || ["yaml", "yml", "json", "jsonnet"].contains(&extension);
        if !may_be_manifest || path.ends_with(CONFIG_FILE) {
            continue;
        }
        tree.check_link(&path)?;
        let is_chosen = !exclude.as_ref().is_some_and(|glob| glob.matches(&relative))
            && include.as_ref().is_none_or(|glob| glob.matches(&relative));
        if !is_chosen || !path.is_file() {
            continue;
        }
        let name = tree.show(&path);
        let bytes = read_bytes(&path, &name)?;
        total += bytes.len();
        if total > MAX_STREAM_BYTES {
            return Err(too_large(&name));
        }
        // Argo CD reads past bytes that are not UTF-8, so they count only where one reaches a value.
        let (text, misread) = yaml::decode_lossy(&name, &bytes);
        drop(bytes);
        let read = match extension {
            _ if text.contains(SKIP_MARKER) => continue,
            "jsonnet" => return Err(unsupported("Jsonnet", Location::line(name, 1, 1))),
            "json" => yaml::read_json_file(&name, text)?,
            _ => yaml::read_yaml_file(&name, text)?,
        };
        if let Some(error) = misread.filter(|_| read.iter().any(is_garbled)) {
            return Err(error);
        }
        documents.extend(read);
    }
    Ok(documents)
}

fn is_garbled(document: &Document) -> bool {
    document
        .value()
        .is_ok_and(|value| value.to_string().contains(char::REPLACEMENT_CHARACTER))
}
