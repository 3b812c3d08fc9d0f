//! Lets a sandbox that has no network reach a few servers, and nothing else.
//!
//! The sandbox's `/etc/hosts` gives each server an address on the sandbox's own loopback. oxcart
//! listens there, and passes each connection on to the real server.

use crate::build::sandbox::Sandbox;
use crate::support::files;
use anyhow::{Context, Result};
use rustix::net::{AddressFamily, SocketFlags, SocketType};
use rustix::process::{Pid, WaitOptions, waitpid};
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};
use std::io;
use std::net::{IpAddr, Ipv4Addr, Shutdown, SocketAddrV4, TcpListener, TcpStream, ToSocketAddrs};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

/// The address of the first server; the others follow it.
const FIRST_ADDRESS: Ipv4Addr = Ipv4Addr::new(127, 1, 0, 1);
/// From `linux/nsfs.h`.
const NS_GET_USERNS: u32 = 0xb701;

#[derive(Clone, Debug)]
pub struct Server {
    /// A name or an address, with no brackets.
    pub host: String,
    pub port: u16,
    pub connect_timeout: Duration,
}

/// What the sandbox calls a host. An address has no route there, so it is spelled as a name.
pub fn name_inside(host: &str) -> String {
    match host.replace('*', "1").parse::<IpAddr>() {
        Ok(_) => format!("ip-{}", host.replace(['.', ':'], "-")),
        Err(_) => host.to_owned(),
    }
}

/// Servers on one host share an address.
fn address_inside(servers: &[Server], server: &Server) -> SocketAddrV4 {
    let place = servers.iter().take_while(|other| other.host != server.host).count();
    SocketAddrV4::new((FIRST_ADDRESS.to_bits() + place as u32).into(), server.port)
}

/// Lets `sandbox` look up the servers. `scratch` must last as long as it does.
pub fn mount(sandbox: Sandbox, servers: &[Server], scratch: &Path) -> Result<Sandbox> {
    if servers.is_empty() {
        return Ok(sandbox);
    }
    let etc = scratch.join("etc");
    files::copy(&sandbox.root().join("etc"), &etc)?;
    let line = |server| {
        format!("{} {}\n", address_inside(servers, server).ip(), name_inside(&server.host))
    };
    files::write_atomic(&etc.join("hosts"), servers.iter().map(line).collect::<String>())?;
    Ok(sandbox.read_only(&etc, "/etc"))
}

/// Passes connections on until it is dropped.
pub struct Relay(Vec<Arc<TcpListener>>);

impl Relay {
    /// For the sandbox that the process `pid` is in.
    pub fn start(pid: i32, servers: &[Server]) -> Result<Self> {
        let (mut relay, mut taken) = (Self(Vec::new()), std::collections::HashSet::new());
        for server in servers {
            let address = address_inside(servers, server);
            if !taken.insert(address) {
                continue;
            }
            let listener = listen_inside(pid, address)
                .with_context(|| format!("cannot let the sandbox reach {}", server.host))?;
            let (listener, server) = (Arc::new(listener), server.clone());
            relay.0.push(Arc::clone(&listener));
            std::thread::spawn(move || {
                for inside in listener.incoming().map_while(Result::ok) {
                    // The client sees any failure as a closed connection, and reports that.
                    let server = server.clone();
                    std::thread::spawn(move || pass_on(&inside, &server));
                }
            });
        }
        Ok(relay)
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        // This ends a thread's wait for the next connection.
        self.0
            .iter()
            .for_each(|listener| _ = rustix::net::shutdown(listener, rustix::net::Shutdown::Both));
    }
}

fn pass_on(inside: &TcpStream, server: &Server) -> io::Result<()> {
    let outside = &(server.host.as_str(), server.port)
        .to_socket_addrs()?
        .find_map(|address| TcpStream::connect_timeout(&address, server.connect_timeout).ok())
        .ok_or(io::ErrorKind::ConnectionRefused)?;
    [inside, outside].iter().try_for_each(|stream| stream.set_nodelay(true))?;
    // ccache and distcc hang up only when they are done, so one side's end is the end of both.
    let copy = |mut from: &TcpStream, mut to: &TcpStream| {
        let _ = io::copy(&mut from, &mut to);
        let _ = to.shutdown(Shutdown::Both);
    };
    std::thread::scope(|scope| {
        scope.spawn(|| copy(inside, outside));
        copy(outside, inside);
    });
    Ok(())
}

/// A socket that listens in the network namespace of the process `pid`.
///
/// Only a process with one thread may enter the user namespace that owns that. So a child does,
/// which shares this process's descriptors, and puts its socket in the place of `listener`.
fn listen_inside(pid: i32, address: SocketAddrV4) -> io::Result<TcpListener> {
    let network = std::fs::File::open(format!("/proc/{pid}/ns/net"))?;
    // SAFETY: the request takes no argument, and returns a new descriptor or -1.
    let owner = match unsafe { libc::ioctl(network.as_raw_fd(), NS_GET_USERNS as _) } {
        -1 => return Err(io::Error::last_os_error()),
        descriptor => unsafe { OwnedFd::from_raw_fd(descriptor) },
    };
    let mut listener = owner.try_clone()?;
    let mut listen = || {
        move_into_link_name_space(owner.as_fd(), Some(LinkNameSpaceType::User))?;
        move_into_link_name_space(network.as_fd(), Some(LinkNameSpaceType::Network))?;
        let socket = rustix::net::socket_with(
            AddressFamily::INET,
            SocketType::STREAM,
            SocketFlags::CLOEXEC,
            None,
        )?;
        rustix::net::bind(&socket, &address)?;
        rustix::net::listen(&socket, libc::SOMAXCONN)?;
        rustix::io::dup3(&socket, &mut listener, rustix::io::DupFlags::CLOEXEC)
    };
    // SAFETY: this is `fork` with shared descriptors. The child makes system calls only, and exits.
    let child = match unsafe {
        libc::syscall(libc::SYS_clone, libc::CLONE_FILES | libc::SIGCHLD, 0, 0, 0, 0)
    } {
        0 => unsafe { libc::_exit(listen().map_or_else(|error| error.raw_os_error(), |()| 0)) },
        -1 => return Err(io::Error::last_os_error()),
        child => Pid::from_raw(child as i32),
    };
    match waitpid(child, WaitOptions::empty())?.and_then(|(_, status)| status.exit_status()) {
        Some(0) => Ok(listener.into()),
        code => Err(io::Error::from_raw_os_error(code.unwrap_or(libc::EINTR))),
    }
}
