"""confluent-kafka's registry client and Avro serializers, against two registries on one topic.

Usage: registry.py URL OTHER_URL HEX, where HEX is an order that Klamm's serde wrote. It prints one of its own.
"""

import itertools
import json
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import avro.schema
from avro.compatibility import ReaderWriterCompatibilityChecker, SchemaCompatibilityType
from confluent_kafka import schema_registry as sr
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

Client = sr.SchemaRegistryClient


def record(name: str, *fields: dict[str, Any], **more: object) -> dict[str, Any]:
    return {"type": "record", "name": name, "fields": list(fields), **more}


def field(name: str, kind: object, **more: object) -> dict[str, Any]:
    return {"name": name, "type": kind, **more}


def schema(value: object, *references: sr.SchemaReference) -> sr.Schema:
    return sr.Schema(json.dumps(value), "AVRO", list(references))


def same(got: object, expected: object) -> None:
    if got != expected:
        raise AssertionError(f"expected {expected!r}, and got {got!r}")


def refused(code: int, call: Callable[[], object]) -> None:
    try:
        same(call(), f"error {code}")
    except sr.SchemaRegistryError as error:
        same((error.http_status_code, error.error_code), (code // 100, code))


def manage(client: Client, other: Client) -> None:
    first, second = schema(record("R", field("a", "int"))), schema(record("R", field("a", "long")))
    ids = [client.register_schema("a/b c", first), other.register_schema("a/b c", second, normalize_schemas=True)]
    same(other.register_schema("twin", first), ids[0])
    same(client.get_subjects(subject_prefix="a/"), ["a/b c"])
    same(client.get_versions("a/b c"), [1, 2])
    same(client.get_latest_version("a/b c").schema_id, ids[1])
    same(client.lookup_schema("twin", first).version, 1)
    same(client.get_subjects_by_schema_id(ids[0]), ["a/b c", "twin"])
    same(client.get_schema_types(), ["AVRO"])
    same(client.test_compatibility("a/b c", first), False)
    same(client.test_compatibility_all_versions("twin", second, verbose=True), True)
    refused(40901, lambda: client.register_schema("twin", schema("string")))
    refused(42201, lambda: client.register_schema("twin", sr.Schema("message M {}", "PROTOBUF")))
    refused(42209, lambda: client.register_schema("large", schema(record("R", doc="x" * 3_000_000))))
    client.set_compatibility("twin", "none")
    same(other.get_compatibility("twin"), "NONE")
    same(client.update_mode("twin", "READONLY"), "READONLY")
    refused(42205, lambda: other.register_schema("twin", second))
    client.delete_mode("twin")

    user = schema(record("User", field("r", "R")), sr.SchemaReference("R", "twin", 1))
    same([client.register_schema("user", user)], client.get_referenced_by("twin", 1))
    refused(42206, lambda: client.delete_subject("twin"))
    same(client.delete_version("a/b c", 2), 2)
    same(client.get_versions("a/b c", deleted=True), [1, 2])
    same(client.delete_subject("a/b c"), [1])
    same(other.delete_subject("a/b c", permanent=True), [1, 2])
    refused(40401, lambda: client.get_versions("a/b c"))
    refused(40403, lambda: client.get_schema(1_000_000))


def race(client: Client, other: Client) -> None:
    def register(number: int) -> int:
        new = schema(record("R", field(f"f{number}", "int", default=0)))
        return (client, other)[number % 2].register_schema("raced", new)

    with ThreadPoolExecutor(4) as pool:
        same(len(set(pool.map(register, range(12)))), 12)
    same(client.get_versions("raced"), list(range(1, 13)))


def judge(client: Client) -> None:
    """Every pair gets the verdict of Apache Avro's own checker."""

    def suit(*symbols: str, **more: object) -> dict[str, Any]:
        return {"type": "enum", "name": "Suit", "symbols": list(symbols), **more}

    def inner(kind: str) -> dict[str, Any]:
        return record("Inner", field("n", kind))

    kinds: list[object] = ["int", "long", "float", "double", "string", "bytes", ["null", "int"], ["long", "null"]]
    kinds += [suit("A"), suit("A", "B"), suit("A", default="A"), ["null", "R"], inner("int"), inner("long")]
    kinds += [{"type": "array", "items": "int"}, {"type": "map", "values": "int"}]
    kinds += [{"type": "fixed", "name": "F", "size": size} for size in (1, 2)]
    shapes = [record("R", field("a", kind)) for kind in kinds]
    shapes += [record("R"), record("S"), record("S", aliases=["R"]), record("R", field("b", "int", default=1))]
    shapes += [record("R", field("b", "long", aliases=["a"]))]
    shapes += [record("R", field("b", inner(kind)), field("a", "Inner")) for kind in ("int", "long")]
    for number, writer in enumerate(shapes):
        client.register_schema(f"writer-{number}", schema(writer))
    for (number, writer), reader in itertools.product(enumerate(shapes), shapes):
        parsed = [avro.schema.parse(json.dumps(shape)) for shape in (reader, writer)]
        checker = ReaderWriterCompatibilityChecker()  # type: ignore[no-untyped-call]
        verdict = checker.get_compatibility(parsed[0], parsed[1]).compatibility
        ours = client.test_compatibility(f"writer-{number}", schema(reader))
        same((writer, reader, ours), (writer, reader, verdict is SchemaCompatibilityType.compatible))


def exchange(client: Client, other: Client, theirs: bytes) -> bytes:
    context = SerializationContext("orders", MessageField.VALUE)
    same(AvroDeserializer(other)(theirs, context), {"item": "thé", "count": -3, "prices": [1.5], "note": None})

    prices = field("prices", {"type": "array", "items": "double"})
    newer = record("Order", field("paid", "boolean", default=False), prices, field("count", "int"))
    newer["fields"].append(field("item", "string"))
    order = {"paid": True, "prices": [0.25, 2.0], "count": 70000, "item": "café"}
    with_headers = SerializationContext("orders", MessageField.VALUE, headers=[])
    by_guid = AvroSerializer(client, json.dumps(newer), conf={"schema.id.serializer": sr.header_schema_id_serializer})
    same(AvroDeserializer(other)(by_guid(order, with_headers), with_headers), order)
    ours: bytes = AvroSerializer(client, json.dumps(newer))(order, context)
    same(AvroDeserializer(other)(ours, context), order)
    return ours


def main() -> None:
    client, other = (Client({"url": url}) for url in sys.argv[1:3])
    manage(client, other)
    race(client, other)
    judge(client)
    print(exchange(client, other, bytes.fromhex(sys.argv[3])).hex())


if __name__ == "__main__":
    main()
