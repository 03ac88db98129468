# On Triton a machine's notes are its metadata, which it reads and writes over a serial line.

note_get() { mdata-get "davit-$1" 2>/dev/null; }
note_put() { printf %s "$2" | mdata-put "davit-$1"; }
note_delete() { mdata-delete "davit-$1"; }
note_list() { mdata-list | sed -n 's/^davit-//p'; }

node_name() { echo "$(note_get name)-$(mdata-get sdc:uuid | cut -c 1-4)"; }
provider_id() { echo "triton://$(mdata-get sdc:uuid)"; }

# Davit lists the cluster's network first. A public one becomes the primary.
node_address() { mdata-get sdc:nics | jq -er '.[0].ip'; }
public_addresses() { mdata-get sdc:nics | jq -r '.[1:][] | select(.primary) | .ip'; }

node_dress() {
  note_get dress | jq --arg public "$(public_addresses)" 'if $public == "" then . else .labels["davit.dev/public-address"] = $public end'
}

# In gateway mode a Service of type LoadBalancer gets the workers' own addresses, on which kube-proxy then answers.
# The oldest Service keeps a port. One that asks for a port outside the list stays pending.
plane_chores() {
  local ports namespace name patch
  ports=$(note_get cluster | jq -r '.settings["triton.loadBalancer.gateway.ports"] // empty') || return 0
  [ -n "$ports" ] || [ -e gateway ] || return 0
  touch gateway
  as_admin get services,nodes -A -o json | jq -r --argjson open "[${ports// /,}]" '
    [.items[] | select(.kind == "Node" and .metadata.labels["davit.dev/role"] == "worker" and .metadata.labels["davit.dev/group"]) |
      select(any(.status.conditions[]?; .type == "Ready" and .status == "True") and (.spec.unschedulable | not))] as $workers |
    ([$workers[].metadata.labels["davit.dev/public-address"] | values] |
      if length > 0 then . else [$workers[].status.addresses[] | select(.type == "InternalIP").address] end | sort[:16] | map({ip: .})) as $addresses |
    [.items[] | select(.kind == "Service" and .spec.type == "LoadBalancer" and .spec.loadBalancerClass == null)] |
    sort_by(.metadata.creationTimestamp, .metadata.uid) |
    foreach .[] as $service ({free: $open};
      .served = (.free as $free | all($service.spec.ports[]; .protocol == "TCP" and IN(.port; $free[]))) |
      if .served then .free -= [$service.spec.ports[].port] else . end;
      (if .served then $addresses else [] end) as $ingress |
      select($ingress != [$service.status.loadBalancer.ingress[]? | select(.ip) | {ip}]) |
      "\($service.metadata.namespace) \($service.metadata.name) \({status: {loadBalancer: {$ingress}}} | tojson)")' |
    while read -r namespace name patch; do
      as_admin -n "$namespace" patch service "$name" --subresource status --type merge -p "$patch"
    done
  [ -n "$ports" ] || rm gateway
}
