"""Verifies Sandchain's record bundles; written from docs/record.md alone."""

import json
import re
import sys
from base64 import b64decode, b64encode
from hashlib import sha256
from zipfile import ZipFile

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey


def require(condition: object, reason: str) -> None:
    if not condition:
        raise ValueError(reason)


def signed_text(head: str, public_key: str) -> str:
    name, key_hash, encoded_key = public_key.strip().split("+", 2)
    key = b64decode(encoded_key, validate=True)
    require(len(key) == 33 and key[0] == 1, "the public key is not an Ed25519 key")
    text, _, line = head.rpartition("\n\n")
    signature = b64decode(line.rpartition(" ")[2])
    # Writing the line again allows only one signature, this key's name, and canonical base64.
    require(line == f"\u2014 {name} {b64encode(signature).decode()}\n", "the signature line is malformed")
    require(len(signature) == 68 and signature[:4].hex() == key_hash, "the signature is not from this key")
    Ed25519PublicKey.from_public_bytes(key[1:]).verify(signature[4:], f"{text}\n".encode())
    return f"{text}\n"


def verify(bundle: ZipFile, public_key: str) -> int:
    text = signed_text(bundle.read("head").decode(), public_key)
    whole = re.fullmatch(r"sandchain record v1\nentries (0|[1-9][0-9]*)\nlast (none|[0-9a-f]{64})\n", text)
    require(whole or re.fullmatch(r"sandchain tenant bundle v2\n[^\n]+\n", text), "the head is of an unknown kind")
    head = {"entries": int(whole[1]), "last": whole[2]} if whole else json.loads(text.split("\n")[1])
    *lines, rest = bundle.read("entries.jsonl").split(b"\n")
    require(not rest, "entries.jsonl does not end in a newline")
    require(len(lines) == head["entries"], "the number of entries differs from the head's")
    entries = [json.loads(line.decode()) for line in lines]
    previous = ""
    tenants = {} if whole else {head["tenant"]: (head["first"], head["previous"])}  # next index, digest so far
    for number, (line, entry) in enumerate(zip(lines, entries, strict=True), 1):
        prefix = (f'{{"index":{number},"previous":"{previous}",' if whole else "{").encode()
        require(line.startswith(prefix), f"entry {number} does not follow the one before")
        require(whole or entry["tenant"] == head["tenant"], f"entry {number} is another tenant's")
        index, digest = tenants.get(entry["tenant"], (1, ""))
        stated = (entry.get("tenant_index"), entry.get("tenant_previous", ""))
        require("format" not in entry or stated == (index, digest), f"entry {number} breaks its tenant's chain")
        tenants[entry["tenant"]] = (index + 1, sha256(digest.encode() + b"{" + line[len(prefix) :]).hexdigest())
        previous = sha256(line).hexdigest()
    last = (previous or "none") if whole else tenants[head["tenant"]][1]
    require(last == head["last"], "the entries do not end at the head's digest")
    needed = {"head", "entries.jsonl"}

    def read(digest: str, name: str = "") -> bytes:
        name = name or f"bodies/{digest}"
        require(whole or bundle.getinfo(name).file_size <= head["largest"], f"{name} is larger than the head allows")
        content = bundle.read(name)
        require(sha256(content).hexdigest() == digest, f"{name} has the wrong digest")
        needed.add(name)
        return content

    pruned = {entry["execution"] for entry in entries if entry["kind"] == "prune"}
    if not whole:
        pruned = set(read(head["pruned"], "pruned").decode().split("\n")[:-1])
    kept = [entry.get("bodies") or {} for entry in entries if entry.get("execution") not in pruned]
    digests = {digest for bodies in kept for digest in bodies.values()}
    nodes = {bodies["inputs.json"] for bodies in kept if "inputs.json" in bodies}
    while nodes:  # one level of the trees of inputs at a time
        level = [json.loads(read(digest)) for digest in nodes]
        digests |= {file["sha256"] for node in level for file in node.get("files") or [] if "sha256" in file}
        nodes = {child for node in level for child in (node.get("nodes") or {}).values()}
    for digest in sorted(digests):
        read(digest)
    require(len(set(bundle.namelist())) == len(bundle.namelist()), "a name is in the zip file twice")
    for member in bundle.infolist():
        name = member.orig_filename  # as stored: `filename` is cut at a NUL byte
        require(name in needed or (name == "bodies/" and member.file_size == 0), f"{name} is not needed")
    return len(entries)


def report(path: str, public_key: str) -> bool:
    try:
        with ZipFile(path) as bundle:
            count = verify(bundle, public_key)
    except Exception as error:
        print(f"bad: {error!a}")  # escaped, so that a name in the bundle cannot add a line
        return False
    print(f"ok {count}")
    return True


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit("usage: verify.py PUBLIC_KEY BUNDLE.zip...")
    results = [report(path, sys.argv[1]) for path in sys.argv[2:]]
    sys.exit(0 if all(results) else 1)
