# One node of Klamm; docs/install.md has other commands. Not run: the project's machines have no container engine.

FROM node:22-bookworm-slim AS node

FROM rust:1.95-bookworm AS build
COPY --from=node /usr/local/bin/node /usr/local/bin/node
COPY --from=node /usr/local/lib/node_modules/npm /usr/local/lib/node_modules/npm
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm
WORKDIR /source
COPY . .
RUN KLAMM_PAGE=require cargo build --release --locked

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home --home-dir /var/lib/klamm klamm
COPY --from=build /source/target/release/klamm /usr/local/bin/klamm
USER 1000
WORKDIR /var/lib/klamm
VOLUME /var/lib/klamm
EXPOSE 9092 9404
HEALTHCHECK --interval=10s CMD ["curl", "--fail", "--silent", "http://127.0.0.1:9404/readyz"]
ENTRYPOINT ["klamm"]
CMD ["serve", "--bind", "0.0.0.0", "--http", "9404"]
