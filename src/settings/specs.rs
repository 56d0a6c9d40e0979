//! What the platforms can do under these settings, which decides the tools and arguments that an agent is
//! offered. Nothing here opens the store or makes a request.

use moltkeeper_actors::records::sessions::Run;
use moltkeeper_platforms::{Mastodon, PlatformId, Spec};

use super::platforms::{BUILT_IN, new_client};
use super::{Credential, Settings};

impl Settings {
    /// `spec` with what an agent can count on: no images without a folder to take them from, and quotes if
    /// the server may turn out to have them. So the list of tools is the same before and after it is asked.
    pub(crate) fn as_offered(&self, mut spec: Spec) -> Spec {
        spec.images = spec.images.filter(|_| self.image_folder().is_some());
        spec.quotes |= spec.limits_vary;
        spec
    }

    /// The built-in and declared platforms, with this process's credentials.
    pub(crate) fn own_specs(&self) -> Vec<Spec> {
        self.specs(|id| self.credentials.get(id))
    }

    /// Every platform that is not turned off, as it would be with credentials.
    pub(crate) fn possible_specs(&self) -> Vec<Spec> {
        let blank = Credential { key: "".into(), login: Some(String::new()) };
        self.specs(|_| Some(&blank))
    }

    /// Whether the credentials come later, from the sandbox or from each run that this process joins.
    pub(crate) fn gets_credentials_later(&self) -> bool {
        self.sandbox || self.run == Some(Run::Current)
    }

    fn specs<'a>(&self, credential: impl Fn(&PlatformId) -> Option<&'a Credential>) -> Vec<Spec> {
        let built_in =
            Vec::from_iter(BUILT_IN.into_iter().chain([Mastodon::ID]).map(PlatformId::from_static));
        let declared = self.file.platforms.keys().filter(|id| !built_in.contains(id));
        let spec = |id: &PlatformId| {
            let mut section = Some(self.section(id)).filter(|section| section.enabled)?;
            // The client makes no request, so any address will do where the file has none.
            section.base_url = section.base_url.or_else(|| "https://unused.invalid".parse().ok());
            // This fails for Mastodon without its token, and for a platform that only an embedder knows.
            let client = new_client(id, &section, credential(id)).ok()?;
            Some(self.as_offered(client.spec()))
        };
        built_in.iter().chain(declared).filter_map(spec).collect()
    }
}
