# The tests start throw-away clusters of their own, on loopback.
if ! compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null && ! command -v initdb >/dev/null; then
  apt-get update
  # Debian would also make a cluster on the default port, and start it.
  mkdir -p /etc/postgresql-common/createcluster.d
  echo 'create_main_cluster = false' >/etc/postgresql-common/createcluster.d/ralph-ci.conf
  apt-get install -y --no-install-recommends postgresql
fi
