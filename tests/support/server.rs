//! An HTTP server on loopback whose every byte a test chooses, so that it can misbehave.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    /// Where the `Range` header asks to start.
    pub from: Option<usize>,
    /// How many requests came before this one.
    pub index: usize,
}

pub struct Server {
    /// `http://127.0.0.1:PORT`
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    pub fn new(answer: impl Fn(&Request, &mut TcpStream) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let (log, answer) = (requests.clone(), Arc::new(answer));
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let head: Vec<_> = BufReader::new(&stream)
                    .lines()
                    .map_while(Result::ok)
                    .take_while(|line| !line.is_empty())
                    .collect();
                let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else {
                    continue;
                };
                let from = head.iter().find_map(|line| {
                    line.to_lowercase()
                        .strip_prefix("range: bytes=")?
                        .trim_end_matches('-')
                        .parse()
                        .ok()
                });
                let mut log = log.lock().unwrap();
                let request = Request { path: path.to_owned(), from, index: log.len() };
                log.push(request.clone());
                let answer = answer.clone();
                std::thread::spawn(move || answer(&request, &mut stream));
            }
        });
        Self { url, requests }
    }

    /// Serves each body at its path, and 404 elsewhere.
    pub fn of_files(files: Vec<(String, Vec<u8>)>) -> Self {
        Self::new(move |request, stream| {
            match files.iter().find(|(path, _)| *path == request.path) {
                Some((_, body)) => respond(stream, "200 OK", body.len(), body),
                None => respond(stream, "404 Not Found", 0, b""),
            }
        })
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

/// Promises `length` bytes and sends `body`. A client that has hung up is no error.
pub fn respond(stream: &mut TcpStream, status: &str, length: usize, body: &[u8]) {
    let head =
        format!("HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n");
    let _ = stream.write_all(&[head.as_bytes(), body].concat());
}
