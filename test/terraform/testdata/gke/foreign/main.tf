# A cluster as someone who has never heard of Davit would write it. What a destroy should remove is named "adopted".
terraform {
  required_providers {
    google = { source = "registry.terraform.io/hashicorp/google" }
  }
}

provider "google" {
  region = "europe-west1"
  # In Google's own universe, the provider asks a fixed address who the caller is.
  universe_domain = "simulator.invalid"
}

variable "workers" {
  default = 2
}

resource "google_compute_network" "this" {
  name                    = "shared"
  auto_create_subnetworks = false
}

resource "google_compute_subnetwork" "this" {
  name          = "shared-west"
  network       = google_compute_network.this.id
  ip_cidr_range = "10.60.0.0/20"

  secondary_ip_range {
    range_name    = "k8s-pods"
    ip_cidr_range = "10.64.0.0/14"
  }
}

resource "google_container_cluster" "adopted" {
  name                     = "legacy"
  description              = "Made by hand"
  location                 = "europe-west1"
  node_locations           = ["europe-west1-b", "europe-west1-c"]
  network                  = google_compute_network.this.id
  subnetwork               = google_compute_subnetwork.this.id
  remove_default_node_pool = true
  initial_node_count       = 1
  deletion_protection      = false
  enable_shielded_nodes    = false
  resource_labels          = { team = "legacy" }

  ip_allocation_policy {
    cluster_secondary_range_name = "k8s-pods"
  }

  release_channel {
    channel = "STABLE"
  }

  vertical_pod_autoscaling {
    enabled = true
  }

  maintenance_policy {
    daily_maintenance_window {
      start_time = "03:00"
    }
  }
}

resource "google_container_node_pool" "adopted_workers" {
  name       = "workers"
  cluster    = google_container_cluster.adopted.id
  node_count = var.workers / 2

  upgrade_settings {
    max_surge       = 2
    max_unavailable = 1
  }

  node_config {
    machine_type    = "e2-standard-4"
    disk_size_gb    = 35
    tags            = ["web"]
    labels          = { tier = "web" }
    resource_labels = { team = "legacy" }
  }

  lifecycle {
    ignore_changes = [
      node_config[0].labels["davit.dev/pool"],
      node_config[0].resource_labels["davit-id"],
      node_config[0].resource_labels["davit-format"],
      node_config[0].resource_labels["davit-cluster"],
      node_config[0].resource_labels["davit-owner"],
      node_config[0].resource_labels["davit-generation"],
    ]
  }
}
