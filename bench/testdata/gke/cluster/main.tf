terraform {
  required_providers {
    google = { source = "registry.terraform.io/hashicorp/google" }
  }
}

variable "name" { type = string }

locals {
  zones = ["europe-west3-a", "europe-west3-b", "europe-west3-c"]
  pools = {
    general = { machine = "n4-standard-2", each_zone = 1, max = null, spot = false, labels = {}, taints = {} }
    batch   = { machine = "n4-highcpu-8", each_zone = null, max = 20, spot = true, labels = { workload = "batch" }, taints = { batch = "true" } }
  }
}

resource "google_compute_network" "this" {
  name                    = var.name
  auto_create_subnetworks = false
}

resource "google_compute_subnetwork" "nodes" {
  name                     = var.name
  network                  = google_compute_network.this.id
  ip_cidr_range            = "10.20.0.0/16"
  private_ip_google_access = true
  secondary_ip_range {
    range_name    = "pods"
    ip_cidr_range = "10.128.0.0/14"
  }
}

resource "google_compute_router" "this" {
  name    = var.name
  network = google_compute_network.this.id
}

resource "google_compute_router_nat" "this" {
  name                                = var.name
  router                              = google_compute_router.this.name
  nat_ip_allocate_option              = "AUTO_ONLY"
  source_subnetwork_ip_ranges_to_nat  = "ALL_SUBNETWORKS_ALL_IP_RANGES"
  enable_dynamic_port_allocation      = true
  enable_endpoint_independent_mapping = false
}

resource "google_service_account" "nodes" {
  account_id = "${var.name}-nodes"
}

resource "google_project_iam_member" "nodes" {
  project = google_service_account.nodes.project
  role    = "roles/container.defaultNodeServiceAccount"
  member  = google_service_account.nodes.member
}

# The provider's documentation recommends separate pools, since a change to one inside the cluster replaces the cluster.
resource "google_container_cluster" "this" {
  name                     = var.name
  location                 = google_compute_subnetwork.nodes.region
  node_locations           = local.zones
  min_master_version       = "1.33"
  network                  = google_compute_network.this.id
  subnetwork               = google_compute_subnetwork.nodes.id
  datapath_provider        = "ADVANCED_DATAPATH"
  initial_node_count       = 1
  remove_default_node_pool = true
  deletion_protection      = false

  release_channel { channel = "REGULAR" }
  ip_allocation_policy { cluster_secondary_range_name = "pods" }
  private_cluster_config { enable_private_nodes = true }
  workload_identity_config { workload_pool = "${google_service_account.nodes.project}.svc.id.goog" }

  depends_on = [google_compute_router_nat.this, google_project_iam_member.nodes]
}

resource "google_container_node_pool" "this" {
  for_each   = local.pools
  name       = each.key
  cluster    = google_container_cluster.this.id
  node_count = each.value.each_zone

  dynamic "autoscaling" {
    for_each = each.value.max == null ? [] : [each.value.max]
    content {
      total_min_node_count = 0
      total_max_node_count = autoscaling.value
    }
  }

  node_config {
    machine_type    = each.value.machine
    spot            = each.value.spot
    disk_size_gb    = 50
    disk_type       = "hyperdisk-balanced"
    service_account = google_service_account.nodes.email
    oauth_scopes    = ["https://www.googleapis.com/auth/cloud-platform"]
    labels          = each.value.labels

    shielded_instance_config { enable_secure_boot = true }
    workload_metadata_config { mode = "GKE_METADATA" }

    dynamic "taint" {
      for_each = each.value.taints
      content {
        key    = taint.key
        value  = taint.value
        effect = "NO_SCHEDULE"
      }
    }
  }
}
