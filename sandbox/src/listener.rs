//! A loopback port that can be closed and reopened from synchronous code.

use std::collections::HashMap;
use std::io;
use std::net::{Ipv4Addr, Shutdown, SocketAddr};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};

use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::runtime::Handle;

pub(crate) struct Listener {
    pub(crate) port: u16,
    runtime: Handle,
    sockets: Mutex<Sockets>,
}

#[derive(Default)]
struct Sockets {
    listening: Option<TcpListener>,
    /// Bound but not listening: connections are refused, and nobody else can take the port.
    reserved: Option<TcpSocket>,
    acceptor: Option<Waker>,
    connections: HashMap<SocketAddr, std::net::TcpStream>,
}

fn reserve(port: u16) -> io::Result<TcpSocket> {
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.bind((Ipv4Addr::LOCALHOST, port).into())?;
    Ok(socket)
}

impl Listener {
    /// Listens on `preferred` if it is free, and otherwise on a random port.
    pub(crate) fn bind(runtime: Handle, preferred: u16) -> io::Result<Self> {
        let socket = reserve(preferred).or_else(|_| reserve(0))?;
        let listener = Self {
            port: socket.local_addr()?.port(),
            runtime,
            sockets: Mutex::new(Sockets { reserved: Some(socket), ..Sockets::default() }),
        };
        listener.open()?;
        Ok(listener)
    }

    fn sockets(&self) -> MutexGuard<'_, Sockets> {
        self.sockets.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn open(&self) -> io::Result<()> {
        let mut sockets = self.sockets();
        if sockets.listening.is_some() {
            return Ok(());
        }
        let socket = sockets.reserved.take().map_or_else(|| reserve(self.port), Ok)?;
        let _runtime = self.runtime.enter();
        sockets.listening = Some(socket.listen(1024)?);
        if let Some(acceptor) = sockets.acceptor.take() {
            acceptor.wake();
        }
        Ok(())
    }

    pub(crate) fn close(&self) -> io::Result<()> {
        self.release();
        self.sockets().reserved = Some(reserve(self.port)?);
        Ok(())
    }

    /// Gives up the port and ends its connections.
    pub(crate) fn release(&self) {
        let mut sockets = self.sockets();
        sockets.listening = None;
        sockets.reserved = None;
        for (_, connection) in sockets.connections.drain() {
            // It fails only if the peer has gone already.
            let _ = connection.shutdown(Shutdown::Both);
        }
    }

    /// Waits, also while the port is closed. Call [`Self::forget`] when the connection ends.
    pub(crate) async fn accept(&self) -> io::Result<(TcpStream, SocketAddr)> {
        std::future::poll_fn(|context| {
            let mut sockets = self.sockets();
            sockets.acceptor = Some(context.waker().clone());
            let Some(listening) = &sockets.listening else {
                return Poll::Pending;
            };
            let (stream, peer) = std::task::ready!(listening.poll_accept(context))?;
            stream.set_nodelay(true)?;
            let stream = stream.into_std()?;
            sockets.connections.insert(peer, stream.try_clone()?);
            Poll::Ready(Ok((TcpStream::from_std(stream)?, peer)))
        })
        .await
    }

    pub(crate) fn forget(&self, peer: SocketAddr) {
        self.sockets().connections.remove(&peer);
    }
}
