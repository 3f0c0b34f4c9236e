ARG BASE=debian:bookworm-slim

FROM ${BASE} AS build
WORKDIR /src
COPY scripts/packages.sh scripts/
RUN bash -c 'source scripts/packages.sh && need "${BUILD_PACKAGES[@]}" "${HTTP_PACKAGES[@]}" "${CLUSTER_PACKAGES[@]}" \
      ca-certificates && need_node'
COPY . .
RUN cmake -S . -B build -G Ninja -DORRERY_EXPLORER=ON -DORRERY_CLUSTER=ON \
 && cmake --build build --parallel "$(nproc)" \
 && cmake --install build --prefix /out --strip

FROM ${BASE}
RUN apt-get update -qq \
 && apt-get install -y -qq --no-install-recommends \
      libgrpc++1.51 libprotobuf32 libsleef3 libspdlog1.10 libutf8proc2 libzstd1 \
      libedit2 libcsv3 libjwt0 libprometheus-cpp-pull1.0 libcurl4 libpugixml1v5 ca-certificates \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/* \
 && useradd --system --uid 7411 --user-group --no-create-home orrery \
 && install --directory --owner orrery --group orrery /var/lib/orrery
COPY --from=build /out/bin/ /usr/local/bin/
USER 7411:7411
WORKDIR /var/lib/orrery
VOLUME /var/lib/orrery
ENV ORRERY_LISTEN=0.0.0.0:7411 ORRERY_DATA_DIR=/var/lib/orrery
EXPOSE 7411 7412 9411
HEALTHCHECK --interval=10s --timeout=5s --start-period=5m \
  CMD ["sh", "-c", "exec orrery --server 127.0.0.1:${ORRERY_LISTEN##*:} --timeout 3 health"]
ENTRYPOINT ["orreryd"]
