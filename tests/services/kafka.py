"""A one-node Apache Kafka broker in KRaft mode."""

import secrets
import shlex

from tests.services.programs import CACHE, MissingProgram, program, run
from tests.services.server import Container, Process, Server, docker_answers
from tests.services.util import free_port

# The quick compiler and the simplest collector leave a small machine's cores to the tests.
_JVM = "-Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1"
_STARTED = "Kafka Server started"


class Kafka(Server):
    """`bootstrap` is a plain listener.

    With `sasl_ssl=True`, `secure_bootstrap` is a second one. It takes `username` and `password` by
    PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512, and `ca_file` is its throw-away certificate.
    Further broker settings go in `properties`.
    """

    def __init__(self, *, sasl_ssl=False, properties=None):
        self._properties = properties or {}
        self._ports = {"PLAINTEXT": free_port()}
        self.bootstrap = f"127.0.0.1:{self._ports['PLAINTEXT']}"
        if sasl_ssl:
            self._ports["SASL_SSL"] = free_port()
            self.secure_bootstrap = f"127.0.0.1:{self._ports['SASL_SSL']}"
            self.username, self.password = "spiralwatch", secrets.token_hex(12)
        self._starts = 0

    def _prepare(self):
        if docker_answers():
            script = self._configure("java", "/opt/kafka/libs", bind="0.0.0.0")
            return Container(
                "kafka",
                {port: port for port in self._ports.values()},
                command=["sh", "-c", script],
                transferables=[(path, f"/tmp/{path.name}") for path in self.folder.iterdir()],
                working_dir="/tmp",
            )
        if not (CACHE / "kafka/.version").exists():
            raise MissingProgram("Apache Kafka")
        script = self._configure(program("java"), CACHE / "kafka", bind="127.0.0.1")
        return Process(["sh", "-c", script], self.folder)

    def _configure(self, java, jars, bind):
        """Writes the broker's files, and returns the shell script that starts it beside them."""
        controller = f"127.0.0.1:{free_port()}"

        def listeners(host):
            return ",".join(f"{name}://{host}:{port}" for name, port in self._ports.items())

        properties = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{listeners(bind)},CONTROLLER://{controller}",
            "advertised.listeners": listeners("127.0.0.1"),
            "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL",
            "log.dirs": "data",
            "broker.heartbeat.interval.ms": 200,  # start and stop each wait for a heartbeat
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 500,
            "log.cleaner.dedupe.buffer.size": 2**21,  # the default takes a quarter of the heap
        }
        users = ""
        if "SASL_SSL" in self._ports:
            properties |= self._secure_listener()
            users = "".join(
                f" --add-scram 'SCRAM-SHA-{bits}=[name={self.username},password={self.password}]'"
                for bits in (256, 512)
            )
        lines = (f"{name}={value}\n" for name, value in (properties | self._properties).items())
        (self.folder / "server.properties").write_text("".join(lines))
        jvm = f"{shlex.quote(java)} {_JVM} -cp {shlex.quote(f'{jars}/*')}"
        return (
            f"[ -d data ] || {jvm} kafka.tools.StorageTool format -c server.properties"
            f" -t c3BpcmFsd2F0Y2gtdGVzdA{users} && exec {jvm} kafka.Kafka server.properties"
        )

    def _secure_listener(self):
        self.ca_file, key = self.folder / "certificate.pem", self.folder / "key.pem"
        request = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=localhost"
        names = "subjectAltName=DNS:localhost,IP:127.0.0.1"
        run(program("openssl"), *request.split(), "-addext", names, "-keyout", key, "-out", self.ca_file)
        (self.folder / "keystore.pem").write_text(key.read_text() + self.ca_file.read_text())
        module = "org.apache.kafka.common.security"
        scram = f"{module}.scram.ScramLoginModule required;"
        return {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": "keystore.pem",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": (
                f'{module}.plain.PlainLoginModule required user_{self.username}="{self.password}";'
            ),
            "listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config": scram,
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": scram,
        }

    def start(self):
        self._starts += not self._runner.running()
        super().start()

    def _ready(self):
        # The port opens before the broker serves; this line comes after.
        return self.log().count(_STARTED) >= self._starts
