// Runs SQL in Perfetto's trace processor, and prints the rows of all queries as JSON.
//
//   node perfetto_query.cjs WASM_FOLDER TRACE SQL...
//
// The processor is made for a web worker, and speaks protobuf through a message port.
const fs = require("fs");
const path = require("path");
const vm = require("vm");

const [folder, trace, ...queries] = process.argv.slice(2);
const APPEND = 1;
const FINALIZE = 2;
const QUERY = 3;
const PIECE_BYTES = 8e6;

/** Start the processor among what it needs of a worker, and give the port to it. */
function start(onAnswer) {
  const read = (url) => new Uint8Array(fs.readFileSync(path.join(folder, path.basename(url)))).buffer;
  class XMLHttpRequest {
    open(_, url) {
      Object.assign(this, { response: read(url), status: 200 });
    }
    send() {}
  }
  const self = { location: { href: "file:///worker" } };
  const builtIn = { TypeError, RangeError, WebAssembly, TextDecoder, TextEncoder, Uint8Array, performance, setTimeout };
  const worker = {
    self,
    XMLHttpRequest,
    WorkerGlobalScope() {},
    importScripts() {},
    crypto: require("crypto").webcrypto,
  };
  const quiet = { log() {}, warn() {}, error: console.error };
  vm.runInNewContext(fs.readFileSync(path.join(folder, "engine_bundle.js"), "utf8"), {
    ...builtIn,
    ...worker,
    console: quiet,
  });
  const port = { postMessage: onAnswer };
  self.onmessage({ data: port });
  return port;
}

function varint(number) {
  return number < 128 ? [number] : [(number % 128) | 128, ...varint(Math.floor(number / 128))];
}

function sized(field, bytes) {
  return Buffer.concat([Buffer.from([...varint(field * 8 + 2), ...varint(bytes.length)]), bytes]);
}

function readVarint(bytes, cursor) {
  let number = 0n;
  for (let shift = 0n; ; shift += 7n) {
    const byte = bytes[cursor.at++];
    number |= BigInt(byte & 127) << shift;
    if (byte < 128) return Number(BigInt.asIntN(64, number));
  }
}

/** The contents of a message's length-delimited fields that have one number. */
function contents(message, field) {
  const found = [];
  for (const cursor = { at: 0 }; cursor.at < message.length;) {
    const tag = readVarint(message, cursor);
    const kind = tag & 7;
    const size = kind === 1 ? 8 : kind === 5 ? 4 : readVarint(message, cursor);
    if (kind === 2 && tag >> 3 === field) found.push(message.subarray(cursor.at, cursor.at + size));
    if (kind !== 0) cursor.at += size;
  }
  return found;
}

let answers = [];
let sent = 0;
const port = start((bytes) => answers.push(Buffer.from(bytes)));

/** Call a method, and give its results. They come in the field 100 above that of its arguments. */
function call(method, field, request) {
  answers = [];
  const header = Buffer.from([8, ...varint(sent++), 16, method]);
  port.onmessage({ data: new Uint8Array(sized(1, field ? Buffer.concat([header, sized(field, request)]) : header)) });
  const results = contents(Buffer.concat(answers), 1).flatMap((answer) => contents(answer, field + 100));
  for (const error of results.flatMap((result) => contents(result, 2))) throw new Error(error.toString());
  return results;
}

/** A batch has the type of each cell, and the values of each type apart. */
function cells(batch) {
  const [types, integers, reals, texts] = [1, 2, 3, 5].map((field) => Buffer.concat(contents(batch, field)));
  const strings = texts.toString().split("\0").values();
  const cursor = { at: 0 };
  let real = 0;
  const next = {
    2: () => readVarint(integers, cursor),
    3: () => reals.readDoubleLE(8 * real++),
    4: () => strings.next().value,
  };
  return [...types].map((type) => next[type]?.() ?? null);
}

function rows(sql) {
  const results = call(QUERY, 103, sized(1, Buffer.from(sql)));
  const width = contents(results[0], 1).length;
  const all = results.flatMap((result) => contents(result, 3)).flatMap(cells);
  return Array.from({ length: all.length / width }, (_, row) => all.slice(row * width, (row + 1) * width));
}

// The processor finishes its start in a promise.
setImmediate(() => {
  const data = fs.readFileSync(trace);
  for (let at = 0; at < data.length; at += PIECE_BYTES) call(APPEND, 101, data.subarray(at, at + PIECE_BYTES));
  call(FINALIZE);
  console.log(JSON.stringify(queries.map(rows)));
});
