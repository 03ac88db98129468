# The resources that Davit makes from cluster.yaml, with no data source and no community module to slow a plan.
terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws" }
  }
}

variable "clusters" { type = number }

provider "aws" {
  region                  = "eu-central-1"
  skip_metadata_api_check = true
  default_tags {
    tags = { team = "payments" }
  }
}

module "cluster" {
  source = "./cluster"
  count  = var.clusters
  name   = "bench-${count.index}"
}
