"""A site's certificate authority."""

import ssl
from collections import namedtuple

from programs.support.command import output_of

from .servers import HOST, program

Identity = namedtuple("Identity", "certificate key")


class Authority:
    def __init__(self, directory):
        self.directory = directory
        self.certificate, self.key = self.make("authority")

    def make(self, name, *options):
        made = Identity(self.directory / f"{name}.pem", self.directory / f"{name}.key")
        output_of(program("openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                  "-nodes", "-days", "2", "-subj", f"/CN={name}", "-out", made.certificate,
                  "-keyout", made.key, *options)
        return made

    def issue(self, name, valid_for=f"IP:{HOST}"):
        return self.make(name, "-CA", self.certificate, "-CAkey", self.key,
                         "-addext", "basicConstraints=CA:FALSE", "-addext", f"subjectAltName={valid_for}")

    def server_context(self, asks_clients=False, **options):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*self.issue("server", **options))
        if asks_clients:
            context.verify_mode = ssl.CERT_REQUIRED
            context.load_verify_locations(self.certificate)
        return context
