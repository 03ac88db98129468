# The resources that Davit makes from cluster.yaml, with no data source and no community module to slow a plan.
terraform {
  required_providers {
    google = { source = "registry.terraform.io/hashicorp/google" }
  }
}

variable "clusters" { type = number }

provider "google" {
  region = "europe-west3"
  # In Google's own universe, the provider first asks a fixed address who the caller is.
  universe_domain = "simulator.invalid"
  default_labels  = { team = "payments" }
}

module "cluster" {
  source = "./cluster"
  count  = var.clusters
  name   = "bench-${count.index}"
}
