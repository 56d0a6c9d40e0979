//! A loopback port that can be closed and reopened from synchronous code.

use std::collections::HashMap;
use std::io;
use std::net::{Ipv4Addr, Shutdown, SocketAddr};
use std::os::fd::AsFd;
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
    /// A socket that is bound to the port but never listens. It stops anyone else from taking the port while
    /// the listener is closed.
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
        let _runtime = self.runtime.enter();
        sockets.listening = Some(reserve(self.port)?.listen(1024)?);
        if let Some(acceptor) = sockets.acceptor.take() {
            acceptor.wake();
        }
        Ok(())
    }

    /// Refuses new connections, and ends those that there are.
    pub(crate) fn close(&self) -> io::Result<()> {
        let mut sockets = self.sockets();
        for (_, connection) in sockets.connections.drain() {
            // A shutdown fails only if the peer has already gone, so the error is ignored.
            let _ = connection.shutdown(Shutdown::Both);
        }
        let Some(listening) = sockets.listening.take() else { return Ok(()) };
        // Shut the socket down, and do not just close it. A child process that another thread has just forked
        // holds a copy of the socket until it starts its program, and that copy would keep listening. A
        // shutdown applies to every copy.
        std::net::TcpStream::from(listening.as_fd().try_clone_to_owned()?).shutdown(Shutdown::Both)
    }

    /// As [`close`](Self::close), and gives up the port.
    pub(crate) fn release(&self) {
        drop(self.close());
        self.sockets().reserved = None;
    }

    /// Waits for a connection, and keeps waiting while the port is closed. Call [`Self::forget`] when the
    /// connection ends.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_port_closes_and_opens_again_although_a_copy_of_its_socket_is_open() {
        let listener = Listener::bind(Handle::current(), 0).unwrap();
        let connects = || std::net::TcpStream::connect((Ipv4Addr::LOCALHOST, listener.port)).is_ok();
        let _as_in_a_forked_child =
            listener.sockets().listening.as_ref().unwrap().as_fd().try_clone_to_owned().unwrap();
        listener.close().unwrap();
        assert!(!connects());
        listener.open().unwrap();
        assert!(connects());
    }
}
