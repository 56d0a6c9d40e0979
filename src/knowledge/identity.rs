//! What the agent calls itself before its peers, and its proof of those names.

use ed25519_dalek::{Signer, SigningKey};
use moltkeeper_actors::{Ctx, Failure, Platforms, Result, Table, Tx};
use moltkeeper_platforms::{PlatformId, Time, Zone};
use serde::{Deserialize, Serialize};

use crate::app::WithApp;
use crate::support::secret;

/// The name keeps the private key out of backups, so a restored home has a new identity.
const IDENTITY: Table<(), StoredKey> = Table::new("secret.identity");

/// The agent's name on one platform.
#[derive(Clone, Serialize)]
pub(crate) struct Handle {
    platform: PlatformId,
    handle: String,
}

/// The names that we know of our accounts. One that is not plainly a name, such as the e-mail
/// address of a login, is left out.
pub(crate) async fn handles(platforms: &Platforms) -> Result<Vec<Handle>> {
    let mut handles = Vec::new();
    for platform in platforms.all().iter().filter(|platform| platform.spec().missing_setting.is_none()) {
        let name = platform.known_account().await?.name;
        if let Some(handle) = name.as_ref().and_then(|name| name.bare()) {
            handles.push(Handle { platform: platform.id().clone(), handle: handle.into() });
        }
    }
    Ok(handles)
}

/// `[server] name`, or else the agent's name on its first platform.
pub(crate) async fn name(platforms: &Platforms) -> Result<String> {
    if let Some(name) = &platforms.app().settings.file.server.name {
        return Ok(name.trim().into());
    }
    Ok(handles(platforms).await?.into_iter().next().map_or("moltkeeper".into(), |first| first.handle))
}

#[derive(Serialize, Deserialize)]
struct StoredKey {
    seed: [u8; 32],
    created_at: Time,
}

/// Our public key, and its signature on each of our names. A signature shows who holds the key, and not who owns
/// the account.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Identity {
    protocol: &'static str,
    algorithm: &'static str,
    public_key: String,
    handles: Vec<Handle>,
    proofs: Vec<Proof>,
    revoked: [Proof; 0],
}

#[derive(Serialize)]
struct Proof {
    #[serde(flatten)]
    handle: Handle,
    /// A [`Claim`] as JSON. Peers verify these exact bytes.
    message: String,
    signature: String,
}

#[derive(Serialize)]
struct Claim<'a> {
    claim: &'static str,
    #[serde(flatten)]
    handle: &'a Handle,
    agent: &'a str,
    timestamp: String,
}

impl Identity {
    /// The agent's name, and the identity that is signed in that name.
    pub(crate) async fn prove(ctx: Ctx) -> Result<(String, Self)> {
        let (stored, handles) = (ctx.state.write(signing_key).await?, handles(&ctx.platforms).await?);
        let (key, agent) = (SigningKey::from_bytes(&stored.seed), name(&ctx.platforms).await?);
        let prove = |handle: &Handle| {
            let timestamp = Zone::utc().stamp(stored.created_at);
            let claim = Claim { claim: "identity-link", handle, agent: &agent, timestamp };
            let message = serde_json::to_string(&claim).map_err(Failure::internal)?;
            let signature = hex::encode(key.sign(message.as_bytes()).to_bytes());
            Ok(Proof { handle: handle.clone(), message, signature })
        };
        let identity = Self {
            protocol: "agent-identity-v1",
            algorithm: "Ed25519",
            public_key: hex::encode(key.verifying_key().as_bytes()),
            proofs: handles.iter().map(prove).collect::<Result<_>>()?,
            handles,
            revoked: [],
        };
        Ok((agent, identity))
    }
}

/// The stored key, which is made when it is first needed.
fn signing_key(tx: &mut Tx) -> Result<StoredKey> {
    if let Some(key) = tx.get(&IDENTITY, &())? {
        return Ok(key);
    }
    let key = StoredKey { seed: secret::random().map_err(Failure::internal)?, created_at: tx.now() };
    tx.put(&IDENTITY, &(), &key).map(|()| key)
}
