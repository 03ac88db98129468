# A cluster as someone who has never heard of Davit would write it. What a destroy should remove is named "adopted".
terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws" }
  }
}

provider "aws" {
  region = "eu-central-1"

  default_tags {
    tags = { Team = "legacy" }
  }

  ignore_tags {
    key_prefixes = ["davit-"]
  }
}

variable "workers" {
  default = 2
}

resource "aws_vpc" "this" {
  cidr_block           = "10.60.0.0/16"
  enable_dns_hostnames = true
}

resource "aws_subnet" "this" {
  count             = 3
  vpc_id            = aws_vpc.this.id
  cidr_block        = "10.60.${count.index}.0/24"
  availability_zone = "eu-central-1${["a", "b", "c"][count.index]}"
}

locals {
  policies = {
    AmazonEKSClusterPolicy             = "eks"
    AmazonEKSWorkerNodePolicy          = "ec2"
    AmazonEKS_CNI_Policy               = "ec2"
    AmazonEC2ContainerRegistryReadOnly = "ec2"
  }
}

resource "aws_iam_role" "this" {
  for_each = toset(["eks", "ec2"])
  name     = "legacy-${each.key}"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "${each.key}.amazonaws.com" } }]
  })
}

resource "aws_iam_role_policy_attachment" "this" {
  for_each   = local.policies
  role       = aws_iam_role.this[each.value].name
  policy_arn = "arn:aws:iam::aws:policy/${each.key}"
}

resource "aws_eks_cluster" "adopted" {
  name                      = "legacy"
  version                   = "1.32"
  role_arn                  = aws_iam_role.this["eks"].arn
  enabled_cluster_log_types = ["audit"]

  vpc_config {
    subnet_ids          = slice(aws_subnet.this[*].id, 0, 2)
    public_access_cidrs = ["198.51.100.0/24"]
  }

  upgrade_policy {
    support_type = "STANDARD"
  }

  zonal_shift_config {
    enabled = true
  }

  depends_on = [aws_iam_role_policy_attachment.this]
}

resource "aws_launch_template" "this" {
  name          = "legacy-workers"
  instance_type = "m5.xlarge"
  user_data     = base64encode("MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"B\"\n\n--B\nContent-Type: text/x-shellscript\n\necho hello\n--B--\n")

  monitoring {
    enabled = true
  }
}

resource "aws_eks_node_group" "adopted_workers" {
  cluster_name    = aws_eks_cluster.adopted.name
  node_group_name = "workers"
  node_role_arn   = aws_iam_role.this["ec2"].arn
  subnet_ids      = aws_subnet.this[*].id
  labels          = { tier = "web" }

  launch_template {
    id      = aws_launch_template.this.id
    version = aws_launch_template.this.latest_version
  }

  scaling_config {
    min_size     = var.workers
    max_size     = var.workers
    desired_size = var.workers
  }

  update_config {
    max_unavailable_percentage = 33
  }

  node_repair_config {
    enabled = true
  }
}

resource "aws_eks_node_group" "adopted_spot" {
  cluster_name    = aws_eks_cluster.adopted.name
  node_group_name = "Spot_2"
  node_role_arn   = aws_iam_role.this["ec2"].arn
  subnet_ids      = slice(aws_subnet.this[*].id, 0, 2)
  capacity_type   = "SPOT"
  instance_types  = ["c5.large", "c5a.large"]
  disk_size       = 35

  scaling_config {
    min_size     = 0
    max_size     = 6
    desired_size = 1
  }

  taint {
    key    = "spot"
    effect = "PREFER_NO_SCHEDULE"
  }
}

resource "aws_eks_addon" "adopted_with_the_cluster" {
  cluster_name                = aws_eks_cluster.adopted.name
  addon_name                  = "coredns"
  resolve_conflicts_on_create = "OVERWRITE"
  configuration_values        = jsonencode({ replicaCount = 4 })
  depends_on                  = [aws_eks_node_group.adopted_workers]
}
