// The page's WebSocket to the daemon, which it keeps trying to hold. See proto/console.proto.
"use strict";

class Link {
  #socket;
  #waiting = [];  // For replies, which come in order.
  #heardAt = performance.now();

  // `handlers` has one for each kind of message, and `presence`, which is told whether the daemon is there.
  constructor(handlers) {
    this.handlers = handlers;
    this.isUp = false;
    this.#open();
    // A daemon that hangs, or a cable that is pulled, closes nothing.
    setInterval(() => performance.now() - this.#heardAt > 4000 && this.#drop(), 500);
  }

  // Gives the reply, or nothing if the daemon is gone.
  ask(request) {
    if (this.#socket.readyState !== WebSocket.OPEN) return Promise.resolve();
    this.#socket.send(JSON.stringify(request));
    return new Promise(resolve => this.#waiting.push(resolve));
  }

  #open() {
    this.#heardAt = performance.now();
    this.#socket = new WebSocket(`ws://${location.host}${location.pathname}${location.search}`);
    this.#socket.onmessage = event => this.#take(...Object.entries(JSON.parse(event.data))[0]);
    this.#socket.onclose = () => this.#drop();
  }

  #take(kind, body) {
    if (kind === "reply" || kind === "brain") return this.#waiting.shift()(body);
    this.handlers[kind](body);
    if (kind !== "overview" && kind !== "stage") return;
    this.#heardAt = performance.now();
    if (!this.isUp) this.handlers.presence(this.isUp = true);
  }

  #drop() {
    this.#heardAt = Infinity;
    this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
    for (const resolve of this.#waiting.splice(0)) resolve();
    this.handlers.presence(this.isUp = false);
    setTimeout(() => this.#open(), 500);
  }
}

const byId = id => document.getElementById(id);
